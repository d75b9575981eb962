"""The arm as a plain MJCF file, for people who train policies in MuJoCo."""

import math
from pathlib import Path

import mujoco
import numpy as np

from so101_description.robot import JOINT_NAMES, NAMED_POSES, TOOL_FRAME
from so101_description.servo.profile import PARAMETER_NAMES, Profile
from so101_hardware.virtual.mjcf import build_spec
from so101_hardware.virtual.world import Mechanics, World

SHORTEST_STEP = 0.0005  # [s] the actuators remember enough goals for a step this short
RESET_ADVICE = """
The actuators are delayed, and a reset fills their memory with goals of zero. After each reset:
    for i in range(model.nu):
        goals = np.full((model.actuator_history[i, 0], 1), data.ctrl[i])
        mujoco.mj_initCtrlHistory(model, data, i, None, goals)
"""
FLOOR = World(table_height=0.0, table_stiffness=math.inf)


def export_mjcf(
    profile: Profile, world: World = FLOOR, meshes: Path | None = None, delayed: bool = True
) -> str:
    """MJCF with one position actuator per joint, whose control is the goal [rad].

    MuJoCo has no dead band and no load-dependent friction. Both are folded into the friction,
    damping and inertia, as they act while a motor drives its joint. The firmware ramp, Stribeck
    friction and ticks are left out. The profile's own values are kept as custom numerics.
    `delayed` gives the actuators the dead time, and so a memory that each reset must fill.
    """
    spec = build_spec(Mechanics(), world, meshes, profile.spec)
    spec.option.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    spec.option.disableflags = 0
    spec.comment = RESET_ADVICE if delayed else ""
    for geom in spec.geoms:  # in a plain mj_step, harder contacts hop as they slide
        geom.solref, geom.solimp = (0.01, 1.0), (0.9, 0.95, 0.001, 0.5, 2.0)
    spec.body(TOOL_FRAME).mass = profile.payload
    joints = profile.joints
    efficiency = 1.0 - joints.load_friction
    # To second order in frequency, a derivative on the gap acts like less inertia.
    inertia = np.maximum(joints.inertia - joints.damping * joints.kick, 0.1 * joints.inertia)
    band = joints.stiffness * joints.dead_band  # [N m]
    for index, name in enumerate(JOINT_NAMES):
        joint = spec.joint(name)
        joint.damping[0] = joints.damping[index] / efficiency[index]  # the linear term
        joint.armature = inertia[index] / efficiency[index]
        joint.frictionloss = joints.friction[index] / efficiency[index] + band[index]
        limit, delay = joints.torque_limit[index] + band[index], joints.dead_time[index] * delayed
        actuator = spec.add_actuator(
            name=name,
            target=name,
            trntype=mujoco.mjtTrn.mjTRN_JOINT,
            biastype=mujoco.mjtBias.mjBIAS_AFFINE,
            forcerange=(-limit, limit),
            ctrlrange=joint.range,
            delay=delay,
            nsample=math.ceil(delay / SHORTEST_STEP) + 2 if delay else 0,
        )
        actuator.gainprm[0], actuator.biasprm[1] = joints.stiffness[index], -joints.stiffness[index]
    for name in PARAMETER_NAMES:
        spec.add_numeric(name=name, data=getattr(joints, name), size=len(JOINT_NAMES))
    others = spec.compile().qpos0[len(JOINT_NAMES) :]
    for name, pose in NAMED_POSES.items():
        spec.add_key(name=name, qpos=[*pose, *others], ctrl=pose)
    spec.compile()
    return str(spec.to_xml())
