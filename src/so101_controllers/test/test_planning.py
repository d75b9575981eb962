import math

import numpy as np
import pytest

from so101_controllers.ik.tool_target import ToolTarget
from so101_controllers.planning import Planner, PlanningError
from so101_controllers.planning.errand import Errand
from so101_controllers.planning.free_space import FreeSpace
from so101_controllers.targets.trajectories import TrajectoryError
from so101_description.clearance.checks import Clearance
from so101_description.clearance.scene import Box, Cylinder, Scene, Sphere
from so101_description.errors import So101Error
from so101_description.model.dynamics import ArmModel
from so101_description.robot import named_pose

MODEL, READY = ArmModel(), named_pose("ready")
WALL = Box("wall", (0.27, 0.0, 0.08), (0.2, 0.02, 0.16))
LEFT, RIGHT = (np.array([pan, 0.0, 0.3, 0.9, 0.0, 0.3]) for pan in (-0.7, 0.7))
CRUSHED = np.array([0.0, -1.77, 1.69, 1.3, 0.0, -0.17])  # past a limit, in itself and the table
PATIENT = {"timeout": 60.0}


@pytest.fixture(scope="module")
def planner():
    return Planner(Scene((WALL,)))


def room(planner, plan, name):
    pairs = [i for i, pair in enumerate(planner.clearance.pairs) if name in pair]
    return np.array([planner.clearance.distances(q)[pairs].min() for q in plan.path])


def test_a_path_goes_round_the_wall_and_repeats_with_its_seed(planner):
    assert planner.clearance.first_collision(np.linspace(LEFT, RIGHT, 50))
    plan = planner.plan(LEFT, RIGHT, **PATIENT)
    assert plan.path[0] == pytest.approx(LEFT) and plan.end == pytest.approx(RIGHT)
    assert room(planner, plan, "wall").min() >= planner.margin
    assert np.linalg.norm(np.diff(plan.path, axis=0), axis=1).sum() < 2.5 * math.dist(LEFT, RIGHT)
    assert np.ptp(plan.path[:, 5]) < 1e-6
    assert np.array_equal(plan.path, planner.plan(LEFT, RIGHT, **PATIENT).path)


def test_an_end_closer_than_the_margin_is_reached_and_the_rest_keeps_it(planner):
    target = ToolTarget.at((0.2, 0.12, 0.009), (0, 0, -1))
    plan = planner.plan(RIGHT, target, **PATIENT)
    heights = room(planner, plan, "table")
    assert math.dist(MODEL.tool_position(plan.end), target.position) < 1e-4
    assert 0 < heights.min() < planner.margin
    assert heights[np.linalg.norm(plan.path - plan.end, axis=1) > 0.2].min() >= planner.margin


def test_another_ik_solution_is_taken_when_the_nearest_collides():
    target = ToolTarget.at((0.27, 0.0, 0.1))
    nearest = Planner().plan(LEFT, target).end
    wrist = (MODEL.tool_pose(nearest) @ [0.0, 0.0, -0.14, 1.0])[:3]
    blocked = Planner(Scene((Sphere("lamp", tuple(wrist), 0.015),)))
    assert blocked.clearance.collision(nearest)
    end = blocked.plan(LEFT, target, **PATIENT).end
    assert math.dist(MODEL.tool_position(end), target.position) < 1e-4


def test_a_held_object_is_kept_clear():
    rod = Cylinder("rod", (-0.005, 0.0, 0.0), 0.004, 0.07)
    holding = Planner(Scene((WALL,), held=rod))
    assert room(holding, holding.plan(LEFT, RIGHT, **PATIENT), "rod").min() > 0.002


def test_a_thin_wire_is_not_stepped_over():
    for y in np.linspace(-0.05, 0.05, 21):
        clearance = Clearance(Scene((Box("wire", (0.385, y, 0.226), (0.01, 1e-4, 0.01)),)))
        start, end = np.array([[-0.9, 0, 0, 0, 0, 0], [0.9, 0, 0, 0, 0, 0]])
        assert not FreeSpace(clearance, 1e-4, [start, end]).allows(start, end)


@pytest.mark.parametrize("which", ["start", "end"])
def test_an_end_in_collision_is_refused_with_its_pair(planner, which):
    inside = (LEFT + RIGHT) / 2
    with pytest.raises(PlanningError, match=f"the {which} is in collision: .*_link and wall") as no:
        planner.plan(*((inside, LEFT) if which == "start" else (LEFT, inside)))
    assert no.value.result["status"] == f"{which}_in_collision"
    assert no.value.result["pair"][1] == "wall"


def test_a_folded_arm_leaves_its_contacts_without_deepening_them():
    planner = Planner()
    assert len(planner.clearance.contacts(CRUSHED)) >= 3 and planner.only_rests(CRUSHED)
    plan = planner.plan(CRUSHED, LEFT, leave_contact=True, **PATIENT)
    assert plan.path[0] == pytest.approx(CRUSHED) and plan.end == pytest.approx(LEFT)
    assert planner.clearance.first_collision(plan.path) is None


def test_an_obstacle_is_left_only_when_that_is_asked_for(planner):
    path = np.linspace(LEFT, RIGHT, 200)
    touching = path[planner.clearance.first_collision(path)[0] + 2]
    assert not planner.only_rests(touching)
    plan = planner.plan(touching, RIGHT, leave_contact=True, **PATIENT)
    assert planner.clearance.first_collision(plan.path) is None


def test_no_way_through_ends_in_a_refusal():
    fence = Box("fence", (0.0, 0.0, 0.5), (2.0, 0.005, 0.62))
    start, end = np.array([[-1.5, 1.2, -1.0, 0, 0, 0], [1.5, 1.2, -1.0, 0, 0, 0]])
    posts = [Cylinder(f"post {x}", (x, 0.0, 0.1), 0.005, 0.2) for x in (0.13, -0.08)]
    with pytest.raises(PlanningError, match="found no path within"):
        Planner(Scene((fence, *posts))).plan(start, end, timeout=0.1)


def test_impossible_ends_are_refused(planner):
    with pytest.raises(PlanningError, match="unreachable") as no:
        planner.plan(LEFT, ToolTarget.at((0.8, 0.0, 0.1)))
    assert no.value.result["residual_mm"] > 300
    with pytest.raises(TrajectoryError, match=r"the end has shoulder_pan at 2\.5"):
        planner.plan(LEFT, [2.5, 0, 0, 0, 0, 0])


def test_a_line_is_checked_too(planner):
    beside = MODEL.tool_position(LEFT) + np.array([0.03, 0.03, -0.03])
    plan = planner.line(LEFT, ToolTarget.at(beside))
    assert math.dist(MODEL.tool_position(plan.end), beside) < 1e-4
    with pytest.raises(PlanningError, match=r"the straight line is blocked: .* and wall"):
        planner.line(LEFT, ToolTarget.at(MODEL.tool_position(RIGHT)))


class Caller:
    """An Errand on a clock of its own, with an arm that is wherever the test says."""

    def __init__(self, planner):
        self.now, self.sent, self.heard = 0.0, [], []
        self.errand = Errand(planner, self.sent.append, self.heard.append, lambda: self.now)

    def stand(self, q, duration=0.6, hindrance=""):
        for _ in range(round(duration / 0.1)):
            self.now += 0.1
            self.errand.update(q, hindrance)
        return self.errand.status


NEARBY = ToolTarget.at((0.2, 0.2, 0.1))


def test_an_errand_brakes_then_plans_then_sees_the_arrival(planner):
    caller = Caller(planner)
    caller.errand.request(NEARBY, execute=True)
    for pan in np.linspace(0.1, 0.0, 6):
        assert caller.stand(LEFT - np.eye(6)[0] * pan, 0.1) == "planning"
    assert caller.sent == [None] and caller.stand(LEFT) == "moving"
    assert caller.sent[1].sample(0.0).position == pytest.approx(LEFT)
    assert caller.stand(caller.errand.plan.end, 4.0) == "arrived"
    caller.errand.request(ToolTarget.at((0.15, 0.25, 0.2)), execute=True)
    assert caller.stand(LEFT, 5.0) == "stopped" and "short" in caller.heard[-1]["message"]


def test_a_shown_plan_waits_and_is_made_again_if_the_arm_has_moved(planner):
    caller, elsewhere = Caller(planner), LEFT - np.eye(6)[0] * 0.2
    caller.errand.request(NEARBY, execute=False)
    assert caller.stand(LEFT) == "planned" and not caller.sent
    caller.errand.execute()
    assert caller.stand(elsewhere, 0.8) == "moving"
    assert caller.sent[-1].sample(0.0).position == pytest.approx(elsewhere)
    caller.errand.note_pause()
    assert caller.sent[-1] is None and caller.stand(LEFT) == "moving"
    assert caller.sent[-1].sample(0.0).position == pytest.approx(LEFT)
    assert caller.stand(elsewhere, 0.1, "a fault") == "stopped" and caller.sent[-1] is None


def test_a_refused_errand_sends_no_motion(planner):
    caller = Caller(planner)
    caller.errand.request(ToolTarget.at(WALL.position), execute=True)
    assert caller.stand(LEFT) == "end_in_collision" and caller.sent == [None]
    with pytest.raises(So101Error, match="no plan"):
        caller.errand.execute()
