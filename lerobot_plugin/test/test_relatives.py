"""The counterparts of `bi_so_follower` and `lekiwi`, beside the stock classes."""

import json
import time

import numpy as np
import pytest
from lerobot.datasets.lerobot_dataset import LeRobotDataset
from lerobot.robots import make_robot_from_config
from lerobot.robots.bi_so_follower import BiSOFollower
from lerobot.robots.lekiwi import LeKiwi, LeKiwiConfig
from lerobot.utils.constants import HF_LEROBOT_CALIBRATION
from lerobot_robot_so101_control import BiSo101ControlConfig, LeKiwiControlConfig
from lerobot_robot_so101_control.config import ArmOptions

from so101 import FaultError
from so101.trials.ros.processes import Simulator
from so101_description.robot import is_folded
from so101_hardware.setup.calibration import default_calibration


@pytest.fixture(scope="module", autouse=True)
def more_calibrations(calibrations):
    names = ["robots/lekiwi/virtual"]
    for folder in ("robots/so_follower", "teleoperators/so_leader"):
        names += [f"{folder}/both_left", f"{folder}/both_right"]
    for name in names:
        (file := HF_LEROBOT_CALIBRATION / f"{name}.json").parent.mkdir(exist_ok=True)
        file.write_text(default_calibration().to_json())


def test_a_lekiwi_has_the_stock_keys_and_stops_when_the_actions_do(tmp_path):
    with Simulator(tmp_path, "--model", "lekiwi") as sim:
        robot = make_robot_from_config(LeKiwiControlConfig(port=sim.port, id="virtual", cameras={}))
        stock = LeKiwi(LeKiwiConfig(cameras={}))
        assert robot.observation_features == stock.observation_features
        assert (robot.action_features, robot.name) == (stock.action_features, stock.name)
        robot.connect()
        try:
            action = robot.get_observation() | {"x.vel": 0.1, "y.vel": -0.05, "theta.vel": 20.0}
            action["arm_shoulder_pan.pos"] = 20.0
            for _ in range(60):
                robot.send_action(action)
                time.sleep(1 / 30)
            seen = robot.get_observation()
            assert list(seen) == list(stock.observation_features)
            for key, tolerance in {
                "x.vel": 0.02,
                "y.vel": 0.02,
                "theta.vel": 5,
                "arm_shoulder_pan.pos": 1,
            }.items():
                assert seen[key] == pytest.approx(action[key], abs=tolerance)
            time.sleep(1.5)
            x, _, yaw = stood = sim.base_pose
            assert x > 0.15 and yaw > 0.5
            time.sleep(0.5)
            assert sim.base_pose == pytest.approx(stood, abs=0.001)
        finally:
            robot.disconnect()


def test_two_followers_have_the_stock_keys_and_share_a_fault(tmp_path_factory):
    first, second = (tmp_path_factory.mktemp(side) for side in ("left", "right"))
    with Simulator(first) as left, Simulator(second, "--fault", "silent:elbow_flex@3") as right:
        arms = {
            "left_arm_config": ArmOptions(port=left.port),
            "right_arm_config": ArmOptions(port=right.port),
        }
        config = BiSo101ControlConfig(id="both", offset=[0, -0.4, 0, 0], **arms)
        robot, stock = make_robot_from_config(config), BiSOFollower(config)
        assert (robot.action_features, robot.name) == (stock.action_features, stock.name)
        robot.connect()
        try:
            action = robot.left_arm.get_observation()
            with pytest.raises(FaultError, match="the right arm has stopped, because elbow_flex"):
                for _ in range(600):
                    robot.left_arm.send_action(action)
                    time.sleep(1 / 30)
        finally:
            robot.disconnect()
        assert left.servos_with_torque == 6


def test_lerobot_records_two_leaders_and_the_pair_replays_it(run, start_leader, tmp_path_factory):
    first, second, root = (tmp_path_factory.mktemp(name) for name in ("left", "right", "data"))
    with Simulator(first, watched=False) as left, Simulator(second) as right:
        with start_leader() as one, start_leader() as other:
            run(
                "lerobot-record",
                *(
                    "--robot.type=bi_so101_control",
                    "--robot.id=both",
                    "--robot.offset=[0,-0.6,0,0]",
                ),
                *(
                    f"--robot.left_arm_config.port={left.port}",
                    f"--robot.right_arm_config.port={right.port}",
                ),
                "--robot.left_arm_config.rate=50",
                "--robot.right_arm_config.rate=50",
                *("--teleop.type=bi_so_leader", "--teleop.id=both"),
                *(
                    f"--teleop.left_arm_config.port={one.port}",
                    f"--teleop.right_arm_config.port={other.port}",
                ),
                *("--dataset.repo_id=local/both", f"--dataset.root={root / 'both'}"),
                *("--dataset.single_task=wave", "--dataset.num_episodes=1", "--play_sounds=false"),
                *("--dataset.episode_time_s=5", "--dataset.push_to_hub=false"),
            )
        assert is_folded(right.position) and np.ptp(right.history, axis=0).max() > 0.5
    assert LeRobotDataset("local/both", root / "both").meta.robot_type == "bi_so_follower"
    words = ("pair", "track", root / "both", "--offset", 0, -0.6, 0, 0, "--units", "deg", "--json")
    result = json.loads(run("so101", *map(str, words)).splitlines()[-1])
    assert result["left"]["rms_mrad"] < 20 and result["right"]["rms_mrad"] < 20
