"""`so101 ik` and `so101 move`, scored by the virtual arm's truth, and planning by MuJoCo."""

import math

import numpy as np
import pytest

from so101.benchmarks import ik as ik_benchmark
from so101.benchmarks.planning import cluttered_query, mujoco_contacts
from so101.session import opening as session
from so101_controllers.planning import Planner
from so101_controllers.targets.trajectories import quintic
from so101_description.clearance.scene_file import load_scene
from so101_description.model.dynamics import ArmModel
from so101_description.robot import JOINT_NAMES, is_folded, named_pose
from so101_estimation.logs import read_log
from so101_hardware import virtual

MODEL = ArmModel()
WALL = (
    "obstacles: [{name: wall, shape: box, position: [0.25, 0.07, 0.08], size: [0.2, 0.02, 0.16]}]"
)
BEHIND = (0.2, 0.16, 0.04)


@pytest.fixture
def wall(tmp_path):
    (tmp_path / "wall.yaml").write_text(WALL)
    return tmp_path / "wall.yaml"


@pytest.fixture
def use(monkeypatch):
    """Put an arm behind the command's port, and collect its truth at every write."""

    def use(arm):
        seen = []

        class Watched(virtual.LockStepPort):
            def write(self, data):
                seen.append(arm.truth())
                return super().write(data)

        monkeypatch.setattr(session, "open_port", lambda *_: Watched(arm))
        return seen

    return use


def test_ik_answers_in_json_also_for_negative_coordinates(so101):
    result = so101("ik", 0.2, -0.1, 0.05, "--approach", 0, 0, -1, "--json").json
    assert result["status"] == "solved" and tuple(result["joints"]) == JOINT_NAMES
    pose = MODEL.tool_pose(np.array(list(result["joints"].values())))
    assert math.dist(pose[:3, 3], (0.2, -0.1, 0.05)) < 1e-4 and pose[2, 2] < -0.9999
    assert result["residual_mm"] < 0.1 and result["iterations"] > 0 and not result["collision"]


def test_ik_fails_with_the_closest_pose_and_warns_of_the_table(so101):
    far = so101("ik", 200, 0, 100, "--json", "--trace")
    assert far.code and far.json["status"] == "unreachable" and "metres" in far.err
    assert len(far.json["trace_mm"]) == far.json["iterations"] and len(far.json["joints"]) == 6
    low = so101("ik", "[0.2, 0, -0.05]", "--json")
    assert low.json["status"] == "solved" and low.json["collision"][1] == "table"


@pytest.mark.parametrize("seed", [None, 1, 2])
def test_move_arrives_behind_a_wall_within_2_mm_and_touches_nothing(so101, use, wall, seed):
    world = virtual.World(table_height=-0.03, obstacles=load_scene(wall).obstacles)
    arm = virtual.VirtualArm(world=world) if seed is None else virtual.random_arm(seed, world=world)
    seen = use(arm)
    outcome = so101("move", *BEHIND, "--scene", wall, "--json")
    assert outcome.code == 0 and outcome.json["status"] == "arrived"
    assert math.dist(seen[-1].tool_position, BEHIND) < 0.002 and outcome.json["error_mm"] < 2
    assert not any(truth.contacts for truth in seen) and np.all(seen[-1].torque_on)
    direct = np.linspace(seen[0].position, seen[-1].position, 50)
    assert Planner(load_scene(wall)).clearance.first_collision(direct)[1].second == "wall"


def test_move_parks_round_the_wall_and_records(so101, use, wall, tmp_path):
    seen = use(virtual.VirtualArm(world=virtual.World(obstacles=load_scene(wall).obstacles)))
    log = tmp_path / "move.csv"
    assert so101("move", *BEHIND, "--scene", wall, "--park", "--record", log).code == 0
    assert is_folded(seen[-1].position) and not np.any(seen[-1].torque_on)
    assert not any(truth.contacts for truth in seen)
    assert math.dist(MODEL.tool_position(read_log(log).column("position")[-1]), BEHIND) < 0.002


def test_moves_follow_one_another_on_a_held_arm(so101, use):
    seen = use(virtual.VirtualArm())
    assert so101("move", "Ready").code == 0
    assert seen[-1].position[:5] == pytest.approx(named_pose("ready")[:5], abs=0.01)
    assert so101("move", "shoulder_pan=-0.3").code == 0
    assert seen[-1].position[:3] == pytest.approx([-0.3, -0.5, 0.4], abs=0.015)
    before = len(seen)
    assert so101("move", 0.25, 0.0, 0.05, "--line").code == 0
    tools = np.array([truth.tool_position for truth in seen[before:]])
    way = (tools[-1] - tools[0]) / math.dist(tools[-1], tools[0])
    assert np.linalg.norm(np.cross(tools - tools[0], way), axis=1).max() < 0.003
    assert so101("move", "rest").code == 0 and not np.any(seen[-1].torque_on)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("0.25 0.07 0.08", "_link and wall overlap"),
        ("0.9 0 0.1", "unreachable"),
        ("0.2 nan 0.1", "'nan' is not a finite number"),
        ("0,2 0,1 0,1", "decimal comma"),
        ("0 45 0 0 0", "write degrees as 30deg"),
        ("elbow=0.5", "choose from shoulder_pan"),
        ("elbow_flex=2.5", "outside its range"),
        ("home", "rest, zero, ready"),
        ("ready --line", "a point is three numbers"),
        ("ready --sceen x", "no option --sceen"),
        ("ready --max-speed 0", "the speed is 0"),
        ("ready --margin 5", "the margin is 5 m"),
        ("ready --dry-run", None),
    ],
)
def test_a_refusal_or_a_dry_run_never_turns_torque_on(so101, use, wall, arguments, cause):
    seen = use(virtual.VirtualArm())
    outcome = so101("move", *arguments.split(), "--scene", wall, "--json")
    assert cause in outcome.json["error"] if cause else outcome.json["status"] == "planned"
    assert bool(outcome.code) == bool(cause) and not any(np.any(t.torque_on) for t in seen)


@pytest.mark.parametrize("seed", range(1, 9))
def test_mujoco_finds_the_straight_move_blocked_and_the_plan_clear(seed):
    scene, start, end = cluttered_query(seed)
    planner = Planner(scene)
    assert not mujoco_contacts(scene, planner.plan(start, end, timeout=60.0).trajectory)
    if seed < 3:
        assert mujoco_contacts(scene, quintic(start, end, planner.limits))


def test_the_ik_benchmark_catches_a_false_success():
    positions = np.array([[0.2, 0.0, 0.1], [0.3, 0.1, 0.1]])
    assert ik_benchmark.score(ik_benchmark.ours(), positions)["solved_percent"] == 100
    assert ik_benchmark.score(lambda _: np.zeros(6), positions)["false_successes"] == 2
