"""Two guards that watch each other, on two virtual arms in one world."""

import math

import numpy as np
import pytest

from so101_description.clearance.scene import Scene
from so101_description.pair.board import SLOT, Board, blank_post
from so101_description.pair.seat import Seat
from so101_description.robot import named_pose
from so101_hardware.arm import Arm
from so101_hardware.guard import GuardState
from so101_hardware.virtual.pair import SharedClockPort, virtual_pair

FACING, PERIOD = (0.55, 0.0, 0.0, math.pi), 0.01
ASIDE, ACROSS = np.array([1.0, 0.1, -0.1, 0.2, 0.0, 0.0]), np.array([0.0, 0.1, -0.1, 0.2, 0.0, 0.0])


class Two:
    def __init__(self, folder, starts=(ASIDE, ASIDE), offset=FACING):
        self.virtual = virtual_pair(FACING, None, *({"start": start} for start in starts))
        self.seats = [Seat(side, offset, str(folder / "board")) for side in (0, 1)]
        self.arms, self.hardest = [], 0.0
        for virtual, start in zip(self.virtual, starts, strict=True):
            virtual.drive_to(start)
        for virtual, seat in zip(self.virtual, self.seats, strict=True):
            self.arms.append(Arm(SharedClockPort(virtual), seat=seat))
            self.arms[-1].enable()

    def run(self, seconds, *goals):
        """Each of `goals` gives an arm's goal at a time. An arm without one is not even read."""
        for step in range(round(seconds / PERIOD)):
            began = self.arms[0].port.now()
            for arm, goal in zip(self.arms, goals, strict=False):
                arm.read()
                arm.write(goal(step * PERIOD))
            self.arms[0].port.sleep_until(began + PERIOD)
            self.hardest = max(self.hardest, np.linalg.norm(self.virtual[0].truth().tool_force))


def swing(speed):
    return lambda time: ASIDE - (min(speed * time, 1.6), 0, 0, 0, 0, 0)


def stay(pose):
    return lambda time: pose


@pytest.mark.parametrize("speed", [0.1, 0.7, 2.0])
@pytest.mark.parametrize("both_move", [False, True])
def test_arms_that_swing_at_each_other_both_stop_untouched(tmp_path, speed, both_move):
    two = Two(tmp_path, (ASIDE, ASIDE if both_move else ACROSS))
    two.run(1.2 / speed + 0.5, swing(speed), swing(speed) if both_move else stay(ACROSS))
    assert all(arm.state is GuardState.FAULT and "about to meet" in arm.reason for arm in two.arms)
    assert two.hardest == 0.0


def test_without_an_offset_they_do_collide(tmp_path):
    two = Two(tmp_path, (ASIDE, ACROSS), offset=None)
    two.run(2.0, swing(0.7), stay(ACROSS))
    assert two.hardest > 1.0 and two.arms[0].partner.added_to(None, 0.0) is None


def test_after_a_reset_it_may_leave_but_not_go_on(tmp_path):
    two = Two(tmp_path, (ASIDE, ACROSS))
    two.run(11.0, swing(0.1), stay(ACROSS))
    here = two.arms[0].latest.goal
    for way, state in ((-1.0, GuardState.FAULT), (1.0, GuardState.ACTIVE)):
        for arm in two.arms:
            arm.reset()
        two.run(1.0, lambda time, way=way: here + 0.3 * way * time * np.eye(6)[0], stay(ACROSS))
        assert [arm.state for arm in two.arms] == [state] * 2


def test_a_fault_in_one_is_told_once_to_the_other_and_never_comes_back(tmp_path):
    two = Two(tmp_path)
    left, right = two.arms
    two.virtual[1].silence("elbow_flex")
    two.run(0.3, stay(ASIDE), stay(ASIDE))
    assert left.reason.startswith("the right arm has stopped, because elbow_flex stopped answering")
    two.virtual[1].silence("elbow_flex", False)
    right.reset()
    two.run(0.1, stay(ASIDE), stay(ASIDE))
    assert left.state is GuardState.FAULT and right.state.moving
    left.reset()
    two.run(0.1, stay(ASIDE), stay(ASIDE))
    assert left.state.moving and right.state.moving


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_a_fault_that_returns_after_a_reset_stops_the_other_again(tmp_path, order):
    two = Two(tmp_path)
    two.virtual[0].silence("elbow_flex")
    two.run(0.3, stay(ASIDE), stay(ASIDE))
    for side in order:
        two.arms[side].reset()
        two.run(0.2, stay(ASIDE), stay(ASIDE))
    assert all(arm.state is GuardState.FAULT and "elbow_flex" in arm.reason for arm in two.arms)


@pytest.mark.parametrize(("goal", "faults"), [(swing(0.5), True), (stay(ASIDE), False)])
def test_a_program_that_dies_stops_the_other_only_if_its_arm_was_moving(tmp_path, goal, faults):
    two = Two(tmp_path)
    two.run(0.5, stay(ASIDE), goal)
    two.run(0.5, stay(ASIDE))
    assert ("fell silent" in two.arms[0].reason) is faults


def test_an_arm_that_has_ended_stays_an_obstacle_and_its_old_fault_stops_nobody(tmp_path):
    two = Two(tmp_path, (ASIDE, ACROSS))
    two.arms[1].fault("long ago")
    for arm in two.arms:
        arm.close()
    two.arms = [Arm(SharedClockPort(two.virtual[0]), seat=two.seats[0])]
    two.arms[0].enable()
    two.run(2.0, swing(0.7))
    assert "about to meet the right arm" in two.arms[0].reason and two.hardest == 0.0


def test_a_plan_sees_the_rest_of_the_others_way(tmp_path):
    left, right = (arm.partner for arm in Two(tmp_path).arms)
    right.announce(np.linspace(100.0, 101.0, 50), np.linspace(ASIDE, ACROSS, 50))
    counts = [len(left.added_to(Scene(), now).obstacles) for now in (100.0, 100.5, 101.0)]
    assert counts[0] > counts[1] > counts[2] > 0
    assert len(left.added_to(Scene(), -50.0).obstacles) == counts[2]  # since a restart
    right.announce(np.zeros(0), np.zeros((0, 6)))
    assert len(left.added_to(Scene(), 100.0).obstacles) == counts[2]


def test_both_agree_on_one_start_each_time(tmp_path):
    two = Two(tmp_path)
    left, right = (arm.partner for arm in two.arms)
    for first, second in ((10.0, 12.0), (25.0, 21.0)):
        left.get_ready(first)
        two.arms[0].read()
        assert left.common_start() is None
        right.get_ready(second)
        two.arms[1].read()
        assert left.common_start() == right.common_start() > max(first, second)


def test_a_post_that_is_half_written_is_passed_over(tmp_path):
    writer, reader = (Board(Seat(side, None, str(tmp_path / "board"))) for side in (0, 1))
    assert reader.read()["position"] == pytest.approx(named_pose("rest"))
    (post := blank_post())["position"] = ASIDE
    writer.write(post)
    assert reader.read()["position"] == pytest.approx(ASIDE)
    writer._memory[8 : SLOT // 2] = bytes(SLOT // 2 - 8)
    assert reader.read()["position"] == pytest.approx(ASIDE)
