"""No trajectory exceeds its limits, whatever the poses and the limits are."""

import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from so101_controllers.ik.solver import IkSolver
from so101_controllers.ik.tool_target import ToolTarget
from so101_controllers.targets.basic import preview
from so101_controllers.targets.trajectories import (
    MotionLimits,
    OnlineTrajectory,
    TrajectoryError,
    quintic,
    rounded,
    spline,
    tool_line,
    trapezoid,
)
from so101_controllers.targets.trajectories.limits import DRIVE_SHARE, TORQUE_SHARE
from so101_description.model.dynamics import ArmModel
from so101_description.robot import named_pose
from so101_description.servo.equation import friction_at
from so101_description.servo.profile import stock_profile

MODEL, READY, DEFAULT = ArmModel(), named_pose("ready"), MotionLimits()
pose = st.tuples(*map(st.floats, *MODEL.limits)).map(np.array)
any_limits = st.builds(
    MotionLimits,
    speed=st.floats(0.3, 8.0),
    acceleration=st.floats(0.5, 80.0),
    tool_speed=st.floats(0.1, 3.0),
    profile=st.sampled_from([stock_profile(7.4), replace(stock_profile(12.0), payload=0.3)]),
)


def assert_within(trajectory, limits, tool=True):
    """Sample at times of the test's own choosing, and put them through the joint equation."""
    times = np.linspace(-0.01, trajectory.duration + 0.01, 397)
    position, velocity, acceleration = preview(trajectory, times)
    assert np.abs(position - position.clip(*limits.joints)).max() < 1e-8
    assert np.abs(velocity).max() <= limits.speed * (1 + 1e-9)
    assert np.abs(acceleration).max() <= limits.acceleration * (1 + 1e-9)
    step = times[1] - times[0]  # the derivatives must be those of the position
    chords = np.diff(position, axis=0) / step - (velocity[1:] + velocity[:-1]) / 2
    assert np.abs(chords).max() <= limits.acceleration * step / 2
    assert np.abs(np.diff(velocity, axis=0)).max() <= limits.acceleration * step * (1 + 1e-6)

    model, joints = ArmModel(limits.profile.payload), limits.profile.joints
    torque = np.array(list(map(model.inverse_dynamics, position, velocity, acceleration)))
    torque += joints.inertia * acceleration
    torque += np.sign(velocity) * friction_at(torque, velocity, joints)
    assert (np.abs(torque) <= TORQUE_SHARE * joints.torque_limit).all()
    assert (np.abs(torque + joints.damping * velocity) <= DRIVE_SHARE * joints.torque_limit).all()
    tools = np.array([model.tool_position(q) for q in position])
    if tool:
        assert np.linalg.norm(np.diff(tools, axis=0), axis=1).max() <= limits.tool_speed * step
    return position, tools


def assert_joins(trajectory, start, end):
    first, last = trajectory.sample(-1e-9), trajectory.sample(trajectory.duration)
    assert first.position == pytest.approx(start, abs=1e-5) and not first.velocity.any()
    assert last.position == pytest.approx(end, abs=1e-5) and not last.velocity.any()


@settings(max_examples=40)
@given(st.sampled_from([quintic, trapezoid]), pose, pose, any_limits)
def test_straight_moves_keep_their_limits(profile, start, end, limits):
    trajectory = profile(start, end, limits)
    assert_joins(trajectory, start, end)
    assert_within(trajectory, limits)


@settings(max_examples=30)
@given(st.lists(pose, min_size=1, max_size=4), any_limits, st.sampled_from([None, None, 0.3]))
def test_paths_keep_their_limits(waypoints, limits, radius):
    trajectory = rounded(waypoints, limits, radius) if radius else spline(waypoints, limits)
    assert_joins(trajectory, waypoints[0], waypoints[-1])
    assert_within(trajectory, limits)


@settings(max_examples=12)
@given(st.tuples(st.floats(0.2, 0.35), st.floats(-0.2, 0.2), st.floats(0.0, 0.25)), any_limits)
def test_tool_lines_are_straight_and_keep_their_limits(point, limits):
    _, tools = assert_within(tool_line(READY, ToolTarget.at(point), limits), limits)
    way = (point - tools[0]) / max(math.dist(point, tools[0]), 1e-9)
    assert np.linalg.norm(np.cross(tools - tools[0], way), axis=1).max() < 1e-4
    assert math.dist(tools[-1], point) < 1e-4


@settings(max_examples=15)
@given(pose, st.lists(st.tuples(st.floats(0.01, 0.8), pose), min_size=1, max_size=4), any_limits)
def test_online_motion_keeps_its_limits_through_changes_of_mind(start, changes, limits):
    online, now, last, jerk = OnlineTrajectory(start, limits, jerk=30.0), 0.0, start, 30.0
    for wait, end in changes:
        before = np.array(online.sample(now))
        last = end if online.retarget(now, end) else last
        assert np.array(online.sample(now)) == pytest.approx(before, abs=1e-7)
        pushes = preview(online, now + np.linspace(-0.005, wait, 30))[2]
        assert np.abs(np.diff(pushes, axis=0)).max() <= jerk * (wait + 0.005) / 29 + 1e-6
        now += wait
    assert online.sample(online.duration).position == pytest.approx(last, abs=1e-6)
    assert_within(online, limits, tool=False)


def test_profiles_use_the_limits_that_they_are_given():
    limits, end = MotionLimits(1.0, 2.0, tool_speed=10.0), READY + np.array([1.5, 0, 0, 0, 0, 0])
    assert trapezoid(READY, end, limits).duration == pytest.approx(1.5 / 1.0 + 1.0 / 2.0, rel=0.03)
    assert quintic(READY, end, limits).duration == pytest.approx(15 / 8 * 1.5, rel=0.03)
    assert spline([READY, end], limits).duration < 2.3


def test_a_weaker_servo_or_a_payload_takes_longer():
    def duration(profile):
        limits = MotionLimits(10.0, 200.0, 10.0, profile)
        return quintic(READY, named_pose("zero"), limits).duration

    assert duration(stock_profile(7.4)) < duration(replace(stock_profile(7.4), payload=0.2))
    assert duration(stock_profile(7.4)) < duration(stock_profile(6.0))
    with pytest.raises(TrajectoryError, match=r"shoulder_lift would need .* lighten the payload"):
        duration(replace(stock_profile(7.4), payload=1.0))


def test_a_spline_passes_its_waypoints_without_stopping():
    waypoints = READY + np.array(
        [[0, 0, 0], [0.5, 0.2, 0], [1.0, 0, 0.3], [1.2, -0.4, 0]]
    ) @ np.eye(3, 6)
    trajectory = spline(waypoints, DEFAULT)
    position, velocity, acceleration = preview(trajectory, np.arange(0, trajectory.duration, 0.002))
    for waypoint in waypoints[1:-1]:
        misses = np.linalg.norm(position - waypoint, axis=1)
        assert misses.min() < 0.003 and np.linalg.norm(velocity[misses.argmin()]) > 0.5
    assert np.abs(np.diff(acceleration, axis=0)).max() < 0.1 * DEFAULT.acceleration


def test_a_line_slows_near_the_axis_of_shoulder_pan_and_only_there():
    start = IkSolver().solve(ToolTarget.at((0.05, -0.15, 0.38))).joints
    limits = MotionLimits(tool_speed=0.1)
    line = tool_line(start, ToolTarget.at((0.05, 0.15, 0.38)), limits)
    _, tools = assert_within(line, limits)
    speeds = np.linalg.norm(np.diff(tools, axis=0), axis=1) * 396 / line.duration
    assert speeds.max() > 0.085 and speeds[np.abs(tools[:-1, 1]).argmin()] < 0.04


def test_a_line_turns_the_fingers_on_the_way():
    line = tool_line(READY, ToolTarget.at((0.22, 0.05, 0.03), (0, 0, -1)), DEFAULT)
    position, _ = assert_within(line, DEFAULT)
    downward = np.array([-MODEL.tool_pose(q)[2, 2] for q in position])
    assert downward[-1] > 0.999999 and (np.diff(downward) > -1e-5).all()


def test_what_cannot_be_done_is_refused_with_its_cause():
    with pytest.raises(TrajectoryError, match=r"cannot go straight beyond \(0\.48"):
        tool_line(READY, ToolTarget.at((0.7, 0.0, 0.1)), DEFAULT)
    with pytest.raises(TrajectoryError, match="waypoint 2 has elbow_flex at 45"):
        spline([READY, [0, 0, 45, 0, 0, 0]], DEFAULT)
    with pytest.raises(TrajectoryError, match="the speed limit is nan"):
        MotionLimits(speed=math.nan)
