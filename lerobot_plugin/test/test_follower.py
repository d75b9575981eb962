"""The stock follower drives the virtual arm, and the plugin's class looks just like it."""

import time

import numpy as np
import pytest
from lerobot.robots.so_follower import SO101Follower, SO101FollowerConfig
from lerobot_robot_so101_control import So101Control, So101ControlConfig
from lerobot_robot_so101_control.units import Units

from so101 import So101Error
from so101_description.robot import JOINT_NAMES, is_folded, named_pose
from so101_hardware.setup.calibration import Calibration, default_calibration

KEYS = [f"{name}.pos" for name in JOINT_NAMES]
READY = named_pose("ready")


def action_for(pose, degrees=True):
    values = Units(default_calibration(), np.zeros(6), degrees).to_lerobot(pose)
    return dict(zip(KEYS, values.tolist(), strict=True))


def settle(follower, pose, tolerance):
    deadline = time.monotonic() + 30
    while np.abs(follower.position - pose).max() > tolerance:
        assert time.monotonic() < deadline, f"{follower.position} is not {pose}"
        time.sleep(0.1)


class StillCamera:
    """No camera is plugged in, so this takes the place of the device."""

    height, width, is_connected = 48, 64, False

    def connect(self):
        self.is_connected = True

    def disconnect(self):
        self.is_connected = False

    def read_latest(self):
        return np.zeros((self.height, self.width, 3), np.uint8)


def test_the_stock_follower_drives_the_virtual_arm(follower):
    with SO101Follower(SO101FollowerConfig(port=follower.port, id="virtual")) as robot:
        start = follower.position
        for pose in (READY, start):
            robot.send_action(action_for(pose))
            settle(follower, pose, 0.08)  # it sags
        time.sleep(1.0)
        assert robot.get_observation() == pytest.approx(action_for(follower.position), abs=0.3)


@pytest.mark.parametrize("degrees", [True, False])
def test_units_are_those_of_lerobots_bus(degrees, tmp_path):
    usual = default_calibration()
    odd = Calibration(
        usual.id,
        np.array([0, 1, 0, 0, 0, 1]),
        usual.homing_offset,
        np.array([700, 811, 900, 1000, 0, 2001]),
        np.array([3400, 3100, 3105, 3300, 4095, 3500]),
    )
    (tmp_path / "odd.json").write_text(odd.to_json())
    config = SO101FollowerConfig(port="", id="odd", calibration_dir=tmp_path, use_degrees=degrees)
    bus, correction = SO101Follower(config).bus, np.linspace(-0.05, 0.05, 6)
    units = Units(odd, correction, degrees)
    for ticks in np.random.default_rng(0).integers(600, 3600, (50, 6)):
        theirs = np.array(list(bus._normalize(dict(enumerate(ticks.tolist(), 1))).values()))
        assert units.to_lerobot(odd.to_radians(ticks) + correction) == pytest.approx(theirs)
        goal = list(bus._unnormalize(dict(enumerate(theirs.tolist(), 1))).values())
        assert odd.to_ticks(units.to_radians(theirs) - correction) == pytest.approx(goal, abs=1)


def test_the_plugin_has_the_stock_interface_and_takes_chunks(follower):
    arm = {"port": follower.port, "id": "virtual", "use_degrees": False}
    stock, robot = (
        SO101Follower(SO101FollowerConfig(**arm)),
        So101Control(So101ControlConfig(**arm)),
    )
    stock.cameras, robot.cameras = {"top": StillCamera()}, {"top": StillCamera()}
    assert robot.observation_features == stock.observation_features
    assert robot.action_features == stock.action_features
    assert robot.calibration_fpath == stock.calibration_fpath

    with robot:
        assert robot.is_connected and robot.is_calibrated
        action = action_for(READY, degrees=False)
        assert robot.send_action(action) == action
        settle(follower, READY, 0.01)  # while this process makes no call
        observation = robot.get_observation()
        assert observation.pop("top").shape == (48, 64, 3)
        assert observation == pytest.approx(action, abs=1.0)

        with pytest.raises(So101Error, match="elbow_flex the value nan"):
            robot.send_action(action | {"elbow_flex.pos": float("nan")})
        rows = np.linspace(READY, READY + 0.2, 30)
        robot.send_action_chunk([action_for(row, degrees=False) for row in rows], fps=30)
        settle(follower, rows[-1], 0.01)

        robot.config.max_relative_target = 2.0
        before = robot.get_observation()["shoulder_pan.pos"]
        sent = robot.send_action({"shoulder_pan.pos": 90.0})
        assert sent == pytest.approx({"shoulder_pan.pos": before + 2.0}, abs=0.3)
    time.sleep(0.2)
    assert not robot.is_connected and not robot.cameras["top"].is_connected
    assert follower.servos_with_torque == 0 and is_folded(follower.position)


def test_lerobot_calibrate_gets_the_port_back_and_never_turns_torque_on(follower, monkeypatch):
    monkeypatch.setattr("builtins.input", lambda prompt: "")  # keep the file
    robot = So101Control(So101ControlConfig(port=follower.port, id="virtual"))
    robot.connect(calibrate=False)
    robot.calibrate()
    assert robot.is_calibrated and follower.servos_with_torque == 0
    robot.disconnect()


def test_a_missing_profile_is_named_and_leaves_the_port_free(follower):
    config = So101ControlConfig(port=follower.port, id="virtual", profile="absent.yaml")
    robot = So101Control(config)
    with pytest.raises(So101Error, match=r"absent\.yaml"):
        robot.connect()
    assert not robot.is_connected and follower.servos_with_torque == 0
