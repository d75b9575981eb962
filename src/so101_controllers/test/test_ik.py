import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from so101_controllers.ik.kinematics import Kinematics
from so101_controllers.ik.solver import IkBudget, IkSolver, IkStatus
from so101_controllers.ik.tool_target import ToolTarget
from so101_description.errors import So101Error
from so101_description.model.dynamics import ArmModel
from so101_description.model.frames import pose_from_rpy
from so101_description.robot import JointLimits, named_pose

MODEL, READY = ArmModel(), named_pose("ready")
STRETCHED = np.array([0.0, 1.4665, -1.2882, -0.0878, 0.0487, 0.3])
PATIENT = IkBudget(seconds=math.inf)


@pytest.fixture(scope="module")
def solver():
    return IkSolver()


def poses(count, seed):
    return np.random.default_rng(seed).uniform(*MODEL.limits, (count, 6))


def within_limits(q):
    return np.array_equal(q, q.clip(*MODEL.limits))


def test_the_jacobian_of_an_offset_tool_matches_finite_differences():
    kinematics, q = Kinematics((0.01, -0.02, 0.05)), poses(1, 0)[0]
    tip = kinematics.base_from_tool(q)[:3, 3]
    moved = np.array([kinematics.base_from_tool(q + step)[:3, 3] for step in 1e-7 * np.eye(6)])
    assert kinematics.jacobian(q)[:3] == pytest.approx((moved - tip).T / 1e-7, abs=1e-6)


def test_manipulability_vanishes_at_full_stretch():
    kinematics = Kinematics()
    assert kinematics.manipulability(STRETCHED) < 0.01 * kinematics.manipulability(READY)


def test_transforms_chain_by_their_names():
    transform = Kinematics().transform
    base_from_wrist = transform(READY, "base_link", "wrist_link")
    wrist_from_tool = transform(READY, "wrist_link", "gripper_frame_link")
    assert base_from_wrist @ wrist_from_tool == pytest.approx(MODEL.tool_pose(READY))
    with pytest.raises(So101Error, match="choose from base_link"):
        transform(READY, "world", "wrist_link")


def test_ten_thousand_reachable_positions_are_solved(solver):
    solved = 0
    for q, present in zip(poses(10_000, 1), poses(10_000, 2), strict=True):
        position = MODEL.tool_position(q)
        result = solver.solve(ToolTarget.at(position), present, budget=PATIENT)
        if result.solved:
            solved += 1
            assert math.dist(MODEL.tool_position(result.joints), position) <= 1e-4
            assert within_limits(result.joints) and result.joints[5] == present[5]
    assert solved >= 9990


def test_directions_and_poses_are_met(solver):
    for pose in map(MODEL.tool_pose, poses(200, 3)):
        pointed = solver.solve(ToolTarget.at(pose[:3, 3], 5 * pose[:3, 2]), budget=PATIENT)
        posed = solver.solve(ToolTarget.posed(pose), budget=PATIENT)
        assert pointed.solved and posed.solved
        assert np.abs(MODEL.tool_pose(pointed.joints) - pose)[:, 2:].max() < 1e-3
        assert np.abs(MODEL.tool_pose(posed.joints) - pose).max() < 1e-3


def test_weights_decide_the_compromise_for_an_impossible_pose(solver):
    sideways = pose_from_rpy((0.25, 0.0, 0.1), (0.6, math.pi / 2, 0.5))
    light, heavy = (solver.solve(ToolTarget.posed(sideways, w), budget=PATIENT) for w in (0.01, 1))
    assert light.status is heavy.status is IkStatus.UNREACHABLE
    assert light.residual < 0.001 < heavy.residual and heavy.angle_residual < light.angle_residual


def test_the_solution_is_no_further_than_a_known_one_nearby(solver):
    for present, step in zip(
        poses(300, 4), np.random.default_rng(5).normal(0, 0.1, (300, 6)), strict=True
    ):
        known = (present + step).clip(*MODEL.limits)
        found = solver.solve(ToolTarget.at(MODEL.tool_position(known)), present).joints
        assert math.dist(found[:5], present[:5]) <= math.dist(known[:5], present[:5]) + 0.01


def test_the_null_space_follows_the_preference(solver):
    target = ToolTarget.at((0.25, 0.05, 0.1))
    other = solver.solve(ToolTarget.at(target.position, (0.21, 0.05, 0.0))).joints
    assert math.dist(solver.solve(target, READY).joints, other) > 0.5
    assert math.dist(solver.solve(target, READY, preferred=other).joints, other) < 0.05


@given(st.tuples(*[st.floats(-0.6, 0.6)] * 3))
def test_any_point_gets_a_true_answer_within_limits(solver, position):
    result = solver.solve(ToolTarget.at(position), STRETCHED, budget=PATIENT)
    miss = math.dist(MODEL.tool_position(result.joints), position)
    assert result.residual == pytest.approx(miss, abs=1e-9) and result.solved == (miss <= 1e-4)
    assert within_limits(result.joints) and np.isfinite(result.trace).all()
    assert result.iterations <= PATIENT.iterations


def test_crossing_the_edge_of_reach_is_calm(solver):
    edge, q = MODEL.tool_position(STRETCHED), STRETCHED
    for beyond in np.linspace(-0.0005, 0.02, 15):
        result = solver.solve(ToolTarget.at(edge + np.array([beyond, 0, 0])), q, budget=PATIENT)
        assert np.abs(result.joints - q).max() < 0.15
        assert result.residual == pytest.approx(max(beyond, 0.0), abs=3e-4)
        q = result.joints


def test_the_axis_of_shoulder_pan_is_reached_without_turning_it(solver):
    result = solver.solve(ToolTarget.at((0.0388353, 0.0, 0.4)), READY)
    assert result.solved and abs(result.joints[0]) < 0.05


def test_each_failure_has_its_own_status(solver):
    far = solver.solve(ToolTarget.at((0.9, 0.0, 0.1)), budget=PATIENT)
    assert far.status is IkStatus.UNREACHABLE and "misses by 42" in far.explain()

    lower, upper = MODEL.limits.lower.copy(), MODEL.limits.upper.copy()
    lower[0], upper[0] = -0.2, 0.2
    aside = IkSolver(JointLimits(lower, upper)).solve(
        ToolTarget.at((0.2, 0.2, 0.1)), budget=PATIENT
    )
    assert aside.status is IkStatus.LIMITED_BY_JOINTS and "shoulder_pan" in aside.explain()

    hurried = solver.solve(ToolTarget.at((0.1, 0.3, 0.3)), budget=IkBudget(iterations=2))
    assert hurried.status is IkStatus.OUT_OF_BUDGET and hurried.iterations == 2
    late = solver.solve(ToolTarget.at((0.9, 0.0, 0.1)), budget=IkBudget(seconds=0.0))
    assert late.status is IkStatus.OUT_OF_BUDGET and late.iterations < far.iterations / 3

    behind = ToolTarget.at((-0.25, -0.01, 0.32))
    assert solver.solve(behind).solved


def test_a_tool_point_is_what_arrives():
    result = IkSolver(tool_point=(0.0, 0.0, 0.05)).solve(ToolTarget.at((0.25, 0.0, 0.1)))
    tip = MODEL.tool_pose(result.joints) @ [0.0, 0.0, 0.05, 1.0]
    assert tip[:3] == pytest.approx([0.25, 0.0, 0.1], abs=1e-4)


@pytest.mark.parametrize(
    "make",
    [
        lambda: ToolTarget.at((0.2, math.nan, 0.1)),
        lambda: ToolTarget.at((0.2, 0.1)),
        lambda: ToolTarget.at((0.2, 0.0, 0.1), (0, 0, 0)),
        lambda: ToolTarget.posed(2 * np.eye(4)),
        lambda: ToolTarget.posed(np.eye(4), -1.0),
        lambda: IkBudget(iterations=0),
    ],
)
def test_nonsense_is_refused(make):
    with pytest.raises(So101Error):
        make()


def test_a_local_minimum_stalls_a_search_that_may_not_restart(solver):
    pose = MODEL.tool_pose(np.array([-1.3, 1.0, -1.1, -0.1, -2.0, 1.3]))
    target, present = (
        ToolTarget.at(pose[:3, 3], pose[:3, 2]),
        np.array([0.7, -1.6, -1.1, 0.4, -0.4, 0.4]),
    )
    assert solver.solve(target, present, budget=IkBudget(restarts=0)).status is IkStatus.STALLED
    assert solver.solve(target, present, budget=PATIENT).solved
