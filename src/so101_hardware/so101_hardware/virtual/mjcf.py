"""Builds the MuJoCo model: the URDF's arm, its play and flex, and the world around it."""

import math
from pathlib import Path
from typing import Any

import mujoco
import numpy as np
from transforms3d.euler import euler2quat

from so101_description.clearance.chassis import chassis_boxes
from so101_description.clearance.scene import TABLE, Box, Cylinder, Shape
from so101_description.model.urdf import robot_urdf
from so101_description.robot import (
    ARM,
    FINGERTIPS,
    JOINT_NAMES,
    SO101,
    TOOL_FRAME,
    BaseSpec,
    RobotSpec,
    spec_of,
)
from so101_hardware.virtual.motor import STEP
from so101_hardware.virtual.world import TILT_CENTRE, Cube, Mechanics, World

# MuJoCo's constraints are soft, so that by default dry friction creeps. These are the stiffest
# that it integrates: a held joint then slips about 1 µrad/s, which the motors take back.
QUICKEST = (2 * STEP, 1.0)  # solref
STICKING = (0.9999, 0.9999, 0.001, 0.5, 2.0)  # solimp
HARD = (0.999, 0.999, 0.001, 0.5, 2.0)
LINK, MOUNT, LOOSE = 1, 2, 4  # contact classes: moving links; base and shoulder; cubes
CHASSIS, OTHER_ARM = 8, 16
ROTOR_INERTIA = 0.028  # [kg m²] only scales the constraints; the motors set the true one
TABLE_MASS = 0.02  # [kg] of the part that gives way
TABLE_HALF_SIZE = (0.7, 0.7, 0.05)
VISUAL_GROUP, COLLISION_GROUP = 1, 3  # MuJoCo draws groups 0 to 2
LINK_FRICTION = 0.5  # a cube's or the table's own coefficient overrides it
PEN_RADIUS = 0.0005  # [m] of its ball
PLAY, GEAR, TWIST, SWAY = "_play", "_gear", "_twist", "base_sway"  # passive joints
NEIGHBOUR = "other/"  # starts the names of a second arm
FLOATING = ("base_x", "base_y", "base_z", "base_yaw", "base_pitch", "base_roll")
DECK_MASS, WHEEL_MASS = 1.2, 0.45  # [kg] with the battery; of all three. Estimated, not weighed
TIPPED = 1.3  # [rad] at which the base lies on its side


def build_spec(
    mechanics: Mechanics, world: World, meshes: Path | None = None, robot: RobotSpec = SO101
) -> Any:
    """The mujoco.MjSpec of an arm without motors. The servo joints have the URDF's names."""
    spec = mujoco.MjSpec.from_string(robot_urdf(meshes, spec=robot))
    spec.option.timestep = STEP
    spec.option.disableflags |= mujoco.mjtDisableBit.mjDSBL_EULERDAMP  # see `_add_spring`
    spec.option.disableflags |= mujoco.mjtDisableBit.mjDSBL_ISLAND
    if world.is_empty:
        spec.option.disableflags |= mujoco.mjtDisableBit.mjDSBL_CONTACT
    else:
        spec.option.cone, spec.option.impratio = mujoco.mjtCone.mjCONE_ELLIPTIC, 10.0
    if world.pen_length:
        ends = (0.0, 0.0, 0.0, 0.0, 0.0, FINGERTIPS + world.pen_length - PEN_RADIUS)
        capsule = {"type": mujoco.mjtGeom.mjGEOM_CAPSULE, "size": (PEN_RADIUS, 0.0, 0.0)}
        spec.body(TOOL_FRAME).add_geom(name="pen", fromto=ends, **capsule)
    _prepare_arm(spec, mechanics, world.self_contact, sways=robot.base is None)
    if robot.base:
        _add_chassis(spec, robot, robot.base)
    if world.neighbour:
        _add_neighbour(spec, mechanics, world.self_contact, *world.neighbour)
    if world.table_height is not None:
        _add_table(spec, world)
    for shape in world.obstacles:
        _add_obstacle(spec, shape)
    for cube in world.cubes:
        _add_cube(spec, cube, world.table_height or 0.0)
    spec.worldbody.add_light(pos=(0.3, -0.3, 1.5), dir=(-0.1, 0.2, -1.0), castshadow=False)
    spec.stat.center, spec.stat.extent = (0.15, 0.0, 0.12), 0.55  # where a viewer first looks
    spec.visual.global_.azimuth, spec.visual.global_.elevation = 130.0, -20.0
    if world.customise:
        world.customise(spec)
    return spec


def _prepare_arm(spec: Any, mechanics: Mechanics, self_contact: bool, sways: bool = True) -> None:
    for name in JOINT_NAMES:
        joint = spec.joint(name)
        joint.armature = ROTOR_INERTIA
        joint.frictionloss = 0.1  # the motors replace it, but MuJoCo must know that there is some
        joint.solref_friction, joint.solimp_friction = QUICKEST, STICKING
        joint.solref_limit, joint.solimp_limit = QUICKEST, HARD
        joint.actfrcrange = (0.0, 0.0)  # the URDF's effort is a safety figure, not a limit
    tool = spec.body(TOOL_FRAME)
    tool.explicitinertial, tool.ipos = True, np.zeros(3)  # its mass is the payload
    tool.add_site(name="tool", size=(0.002,) * 3, group=COLLISION_GROUP)
    for first, second in SO101.folded_pairs if self_contact else ():
        spec.add_exclude(bodyname1=first, bodyname2=second)
    shoulder = spec.joint(JOINT_NAMES[0]).parent
    for geom in spec.geoms:
        if not geom.contype:
            geom.group = VISUAL_GROUP
            continue
        geom.contype = MOUNT if geom.parent.name in (shoulder.name, shoulder.parent.name) else LINK
        geom.conaffinity = LINK if self_contact else 0
        geom.group, geom.solref, geom.solimp = COLLISION_GROUP, QUICKEST, HARD
        geom.friction[0] = LINK_FRICTION
    if mechanics.flex_frequency:
        _add_flex(spec, mechanics, sways)
    for suffix, play in ((GEAR, mechanics.gear_play), (PLAY, mechanics.backlash)):
        if play:
            _add_play(spec, suffix, play)


def _add_chassis(spec: Any, robot: RobotSpec, base: BaseSpec) -> None:
    """The arm's base floats, and carries the wheels. `chassis.py` adds the floor's forces."""
    body, middle = spec.body(robot.base_frame), -np.array(base.mount)
    kinds = [mujoco.mjtJoint.mjJNT_SLIDE] * 3 + [mujoco.mjtJoint.mjJNT_HINGE] * 3
    for name, kind, axis in zip(FLOATING, kinds, np.eye(3)[[0, 1, 2, 2, 1, 0]], strict=True):
        lying = {"range": (-TIPPED, TIPPED), "limited": name in FLOATING[4:]}
        body.add_joint(name=name, type=kind, axis=axis, pos=middle, **lying)
    deck = body.add_body(name="deck")
    for box in chassis_boxes(robot):
        deck.add_geom(
            type=mujoco.mjtGeom.mjGEOM_BOX,
            size=np.array(box.size) / 2,
            pos=box.position,
            quat=euler2quat(*box.rpy),
            mass=(DECK_MASS if box.name == "deck" else WHEEL_MASS) / len(base.wheels),
            rgba=(0.8, 0.82, 0.85, 1) if box.name == "deck" else (0.2, 0.2, 0.22, 1),
            contype=CHASSIS,
            conaffinity=0,
        )
    for name in base.wheels:  # only their turning, since their mass is the deck's
        wheel = deck.add_body(name=name, explicitinertial=True, mass=1e-3, inertia=(1e-6,) * 3)
        wheel.ipos = np.zeros(3)
        friction = {"frictionloss": 0.1, "solref_friction": QUICKEST, "solimp_friction": STICKING}
        wheel.add_joint(name=name, armature=ROTOR_INERTIA, **friction)


def _add_neighbour(
    spec: Any, mechanics: Mechanics, self_contact: bool, model: str, place: tuple[float, ...]
) -> None:
    other = mujoco.MjSpec.from_string(robot_urdf(spec=spec_of(model)))
    _prepare_arm(other, mechanics, self_contact)
    for geom in spec.geoms:
        geom.conaffinity |= OTHER_ARM * bool(geom.contype)
    for geom in other.geoms:
        geom.contype |= OTHER_ARM * bool(geom.contype)
    frame = spec.worldbody.add_frame(pos=place[:3], quat=euler2quat(0, 0, place[3]))
    frame.attach_body(other.body(SO101.base_frame), NEIGHBOUR, "")


def _add_spring(
    body: Any, name: str, stiffness: float, damping: float, inertia: float = 0.0, **joint: Any
) -> None:
    """A passive joint. As in the motors, half a step of damping joins the inertia."""
    armature = inertia + 0.5 * STEP * damping
    body.add_joint(name=name, stiffness=stiffness, damping=damping, armature=armature, **joint)


def _add_flex(spec: Any, mechanics: Mechanics, sways: bool) -> None:
    """Both modes are horizontal: a vertical one so slow would sag a centimetre under gravity."""
    model = spec.copy().compile()
    data = mujoco.MjData(model)
    mujoco.mj_forward(model, data)
    column, first = np.zeros(model.nv), np.eye(model.nv)[0]
    mujoco.mj_mulM(model, data, column, first)
    links, mass = column[0] - ROTOR_INERTIA, model.body_mass.sum()
    horn = 0.05 * links  # [kg m²] between spring and backlash, where nothing may be weightless
    inertia = links + horn
    rate = 2 * math.pi * mechanics.flex_frequency
    damping = 2 * mechanics.flex_damping_ratio * rate
    pan = spec.joint(JOINT_NAMES[0])
    _add_spring(
        pan.parent, pan.name + TWIST, inertia * rate**2, inertia * damping, horn, axis=pan.axis
    )
    slide = {"type": mujoco.mjtJoint.mjJNT_SLIDE, "axis": (1, 0, 0)}
    if sways:
        _add_spring(pan.parent.parent, SWAY, mass * rate**2, mass * damping, **slide)


def _add_play(spec: Any, suffix: str, play: float) -> None:
    for name in JOINT_NAMES[ARM]:
        servo = spec.joint(name)
        _add_spring(
            servo.parent,
            name + suffix,
            stiffness=0.0,
            damping=0.01,  # [N m s/rad] grease, so that a balanced link does not rattle for ever
            inertia=1e-5,
            axis=servo.axis,
            limited=mujoco.mjtLimited.mjLIMITED_TRUE,
            range=(-play / 2, play / 2),
            solref_limit=QUICKEST,
            solimp_limit=HARD,
        )


def _add_solid(body: Any, name: str, friction: float, priority: int, **geom: Any) -> None:
    """The geom of higher `priority` gives a contact its friction."""
    classes = {"contype": 0, "conaffinity": LINK | LOOSE}
    body.add_geom(
        name=name,
        friction=(friction, 0.002, 0.0),
        priority=priority,
        solref=QUICKEST,
        solimp=HARD,
        **{**classes, **geom},
    )


def _add_table(spec: Any, world: World) -> None:
    """A hard top on a spring.

    The stiffness of a soft MuJoCo contact depends on the link that touches and on the number of
    contact points. That of a spring does not.
    """
    along_x, along_y = world.table_tilt
    place = {"pos": (*TILT_CENTRE, world.table_height), "quat": euler2quat(along_y, -along_x, 0)}
    body = spec.worldbody.add_body(name=TABLE, **place)
    shape: dict[str, Any] = {"type": mujoco.mjtGeom.mjGEOM_PLANE}
    if math.isfinite(stiffness := world.table_stiffness):
        shape = {"type": mujoco.mjtGeom.mjGEOM_BOX, "pos": (0, 0, -TABLE_HALF_SIZE[2])}
        body.gravcomp = 1.0
        damping = math.sqrt(stiffness * TABLE_MASS)  # half of critical
        steadying = 0.5 * STEP**2 * stiffness  # [kg] keeps its own mode slow enough to integrate
        slide = {"type": mujoco.mjtJoint.mjJNT_SLIDE, "axis": (0, 0, 1)}
        _add_spring(body, TABLE, stiffness, damping, steadying, **slide)
    look = {"size": TABLE_HALF_SIZE, "rgba": (0.72, 0.7, 0.66, 1), "mass": TABLE_MASS}
    condim = 3 if world.table_friction else 1
    _add_solid(body, TABLE, world.table_friction, 1, condim=condim, **shape, **look)


def _add_obstacle(spec: Any, shape: Shape) -> None:
    half = np.array(shape.size) / 2
    if isinstance(shape, Box):
        kind = mujoco.mjtGeom.mjGEOM_BOX
    elif isinstance(shape, Cylinder):
        kind, half = mujoco.mjtGeom.mjGEOM_CYLINDER, half[[0, 2, 1]]
    else:
        kind = mujoco.mjtGeom.mjGEOM_SPHERE
    place = {"pos": shape.position, "quat": euler2quat(*shape.rpy), "rgba": (0.3, 0.4, 0.6, 1)}
    _add_solid(
        spec.worldbody,
        shape.name,
        LINK_FRICTION,
        1,
        type=kind,
        size=half,
        conaffinity=LINK | LOOSE | CHASSIS,
        **place,
    )


def _add_cube(spec: Any, cube: Cube, table_height: float) -> None:
    position = (*cube.position, table_height + cube.size / 2)[:3]
    body = spec.worldbody.add_body(name=cube.name, pos=position, quat=euler2quat(0, 0, cube.yaw))
    body.add_freejoint(name=cube.name)
    _add_solid(
        body,
        cube.name,
        cube.friction,
        2,
        type=mujoco.mjtGeom.mjGEOM_BOX,
        size=(cube.size / 2,) * 3,
        mass=cube.mass,
        rgba=cube.colour,
        condim=4,  # a pad is a patch, which resists twisting
        contype=LOOSE,
        conaffinity=LINK | MOUNT | LOOSE,
    )
