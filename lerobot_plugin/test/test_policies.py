"""From `lerobot-record` with forces, through `lerobot-train`, to `lerobot-rollout` with chunks."""

import importlib.util
import json
import time
from pathlib import Path

import numpy as np
import pytest
from lerobot.datasets import LeRobotDataset
from lerobot_robot_so101_control import So101Control, So101ControlConfig

from so101_description.errors import So101Error
from so101_description.model.dynamics import ArmModel
from so101_description.robot import JOINT_NAMES, is_folded, named_pose
from so101_estimation.logs import read_log
from so101_hardware.setup.calibration import default_calibration

FORCES = "--robot.forces=[grip_force,torque,tool_force,load,temperature_c]"
HAS_STRATEGIES = importlib.util.find_spec("lerobot.inference") is not None
needs_strategies = pytest.mark.skipif(not HAS_STRATEGIES, reason="LeRobot 0.7 added this hook")


@pytest.fixture(scope="module")
def robot(follower):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(Path(__file__).parent))
        yield [
            *("--robot.type=so101_control", f"--robot.port={follower.port}", "--robot.id=virtual"),
            "--robot.discover_packages_path=blank_camera",
            "--robot.cameras={top: {type: blank, width: 32, height: 32, fps: 30}}",
        ]


@pytest.fixture(scope="module")
def learnt(run, robot, start_leader, tmp_path_factory):
    """learnt(FORCES) is a dataset and a policy that has had a few steps of training on it."""
    made = {}

    def learn(*options):
        if options in made:
            return made[options]
        folder = tmp_path_factory.mktemp("policy")
        dataset = ["--dataset.repo_id=local/felt", f"--dataset.root={folder / 'data'}"]
        with start_leader() as leader:
            run(
                "lerobot-record",
                *(*robot, *options, "--robot.controller=direct", *dataset),
                *("--teleop.type=so101_leader", f"--teleop.port={leader.port}"),
                *("--teleop.id=virtual", "--dataset.single_task=Wave", "--dataset.video=false"),
                *("--dataset.num_episodes=1", "--dataset.episode_time_s=12"),
                *("--dataset.push_to_hub=false", "--play_sounds=false"),
            )
        small = {"dim_model": 32, "dim_feedforward": 32, "n_encoder_layers": 1, "use_vae": "false"}
        small |= {"chunk_size": 30, "n_action_steps": 30, "pretrained_backbone_weights": "null"}
        run(
            "lerobot-train",
            *(*dataset, "--policy.type=act", "--policy.device=cpu", "--policy.push_to_hub=false"),
            *(f"--policy.{name}={value}" for name, value in small.items()),
            *(f"--output_dir={folder / 'out'}", "--steps=3", "--num_workers=0"),
            *["--trackio.enable=false"] * HAS_STRATEGIES,
        )
        made[options] = folder / "data", folder / "out/checkpoints/last/pretrained_model"
        return made[options]

    return learn


def roll_out(run, follower, robot, policy, *options):
    """The poses that the arm went through. It must end parked."""
    before = len(follower.history)
    words = ["--strategy.type=so101_chunks", f"--policy.path={policy}", "--device=cpu"]
    run("lerobot-rollout", *robot, *words, "--duration=5", "--task=Wave", *options)
    time.sleep(0.2)
    assert follower.servos_with_torque == 0 and is_folded(follower.position)
    return follower.history[before:]


def test_lerobot_loads_and_trains_on_the_forces_and_so101_still_reads_the_angles(learnt):
    root, policy = learnt(FORCES)
    dataset = LeRobotDataset("local/felt", root)
    names = dataset.features["observation.state"]["names"]
    frame = dict(zip(names, dataset[len(dataset) - 1]["observation.state"].tolist(), strict=True))
    assert len(names) == 28 and names[:6] == [f"{name}.pos" for name in JOINT_NAMES]
    log = read_log(root, limits=default_calibration().limits)
    weight = ArmModel().gravity(log.column("position")[-1])
    assert [frame[f"{name}.torque"] for name in JOINT_NAMES] == pytest.approx(weight, abs=0.3)
    assert frame["elbow_flex.temperature_c"] == 25.0
    # On its way down a joint's load may be of either sign, so one frame does not tell.
    loads = [row["observation.state"][names.index("elbow_flex.load")] for row in dataset.hf_dataset]
    assert sum(loads) / len(loads) < -0.02
    inputs = json.loads((policy / "config.json").read_text())["input_features"]
    assert inputs["observation.state"]["shape"] == [28]


@needs_strategies
def test_that_policy_runs_with_whole_chunks_like_its_dataset(run, follower, robot, learnt):
    """One that is all but untrained heads for the middle of its demonstrations."""
    root, policy = learnt(FORCES)
    like = ["--robot.controller=mimic", f"--robot.like={root}"]
    poses = roll_out(run, follower, robot, policy, FORCES, *like)
    assert np.abs(poses - named_pose("ready")).max(axis=1).min() < 0.35


@needs_strategies
def test_lerobots_own_queue_of_actions_is_preview_too(run, follower, robot, learnt):
    queued = ["--inference.type=rtc", "--inference.rtc.enabled=false"]
    poses = roll_out(run, follower, robot, learnt()[1], *queued)
    assert np.abs(poses - named_pose("ready")).max(axis=1).min() < 0.35


def test_a_preview_is_sent_only_when_it_changes(follower, monkeypatch):
    robot, sent = So101Control(So101ControlConfig(port=follower.port, id="virtual")), []
    with robot:
        here = robot.get_observation()
        plan = [here | {"shoulder_pan.pos": 0.2 * row} for row in range(8)]
        send = robot.bus.write_chunk
        monkeypatch.setattr(robot.bus, "write_chunk", lambda *a: sent.append(len(a[0])) or send(*a))
        robot.upcoming = lambda: (list(plan), 30.0)
        for tick in range(9):
            plan += [here] * 3 * (tick == 4)
            robot.send_action(plan.pop(0))
    assert sent == [8, 7]


@pytest.mark.parametrize(
    ("option", "cause"), [({"forces": ["heat"]}, "choose from torque"), ({"like": "x"}, "`mimic`")]
)
def test_a_bad_option_is_refused_before_the_port_is_opened(option, cause):
    with pytest.raises(So101Error, match=cause):
        So101Control(So101ControlConfig(port="absent", id="virtual", **option))
