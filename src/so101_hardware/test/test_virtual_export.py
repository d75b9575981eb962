"""The exported MJCF, loaded in plain MuJoCo, against the virtual arm."""

import textwrap
from dataclasses import replace

import mujoco
import numpy as np
import pytest

from so101_description.robot import JOINT_NAMES, named_pose
from so101_description.servo.profile import ServoSettings
from so101_hardware.virtual import Cube, VirtualArm, World, default_profile, reference_profile
from so101_hardware.virtual.export import RESET_ADVICE, export_mjcf


def rms_difference(profile):
    """Per joint [rad]: the export from the virtual arm, and the goal from the virtual arm."""
    model = mujoco.MjModel.from_xml_string(export_mjcf(profile, World()))
    data = mujoco.MjData(model)
    mujoco.mj_resetDataKeyframe(model, data, model.key("ready").id)
    exec(
        textwrap.dedent(RESET_ADVICE.split("reset:")[1]), globals(), {"model": model, "data": data}
    )
    arm, differences = VirtualArm(profile=profile, start="ready"), []
    arm.drive_to(named_pose("ready"), ServoSettings())
    for time in np.arange(600) * 0.01:
        waves = 0.25 * np.sin(time * np.array([1, 1.3, 1.7, 2, 2.3, 1.1])) + 0.1 * np.sin(
            4.1 * time
        )
        goal = named_pose("ready") + waves + [0.6 * (time > 3), 0, 0, 0, 0, 0]
        data.ctrl[:] = goal = arm.calibration.to_radians(arm.calibration.to_ticks(goal))
        arm.drive_to(goal)
        arm.advance(time + 0.01)
        mujoco.mj_step(model, data, 5)
        differences.append(np.array([data.qpos, goal]) - arm.true_position())
    return np.sqrt(np.mean(np.square(differences), axis=0))


def test_the_export_matches_where_mujoco_has_every_term():
    exported, _ = rms_difference(replace(reference_profile(), payload=0.1))
    assert exported.max() < 0.0015


def test_the_export_approximates_dead_band_and_load_friction():
    exported, goal = rms_difference(default_profile())
    assert exported[[0, 3, 4, 5]].max() < 0.002
    assert np.all(exported < goal / 5)


def test_the_export_keeps_names_values_and_scene():
    world = World(table_height=0.0, cubes=(Cube((0.3, 0.0)),))
    model = mujoco.MjModel.from_xml_string(export_mjcf(default_profile(), world))
    assert tuple(model.actuator(index).name for index in range(model.nu)) == JOINT_NAMES
    assert model.numeric("dead_band").data == pytest.approx(default_profile().joints.dead_band)
    data = mujoco.MjData(model)
    mujoco.mj_resetDataKeyframe(model, data, model.key("rest").id)
    mujoco.mj_step(model, data, 500)
    assert data.body("cube").xpos == pytest.approx([0.3, 0.0, 0.0125], abs=0.001)
