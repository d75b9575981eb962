"""The grasp helpers, the stable range of gains and pose targets, without a simulator."""

import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from so101_controllers.ik.solver import IkSolver
from so101_controllers.ik.tool_target import ToolTarget
from so101_controllers.laws import law_class
from so101_controllers.laws.base import LawContext
from so101_controllers.laws.touch.aiming import aim
from so101_controllers.laws.touch.grasp import (
    WIDEST,
    angle_for,
    is_antipodal,
    lever_at,
    squeeze_for,
    width_at,
)
from so101_controllers.laws.touch.stability import joint_limits, tool_limits
from so101_controllers.targets.basic import Setpoint
from so101_description.errors import So101Error
from so101_description.model.dynamics import ArmModel
from so101_description.robot import named_pose
from so101_description.servo.profile import stock_profile

MODEL = ArmModel()


def context(**changes):
    profile = stock_profile()
    joints = replace(profile.joints, **{name: np.full(6, value) for name, value in changes.items()})
    return LawContext(replace(profile, joints=joints), MODEL, MODEL.limits, 0.01)


@given(st.floats(0.0, WIDEST))
def test_angle_and_width_are_inverses_and_the_lever_is_their_slope(width):
    angle = angle_for(width)
    assert width_at(angle) == pytest.approx(width, abs=1e-12)
    if abs(angle) > 1e-5:
        slope = (width_at(angle + 1e-6) - width_at(angle - 1e-6)) / 2e-6
        assert lever_at(angle) == pytest.approx(slope, rel=1e-6)


def test_two_pads_carry_the_weight_by_friction():
    assert squeeze_for(0.1, friction=0.25, safety=1.0) == pytest.approx(0.981 / 0.5)
    assert squeeze_for(0.1, 0.25, acceleration=9.81) == pytest.approx(4 * 0.981 / 0.5)


@given(st.floats(0.05, 2.0), st.floats(-math.pi, math.pi))
def test_a_wedge_is_antipodal_until_its_faces_leave_the_friction_cone(friction, turn):
    turned = np.array([[math.cos(turn), math.sin(turn)], [-math.sin(turn), math.cos(turn)]])
    for share, holds in ((0.99, True), (1.01, False)):
        normals = np.array([[-1.0, share * friction], [3.0, 0.0]])
        points = np.array([[-0.01, 0.0], [0.01, 0.0]])
        assert is_antipodal(points @ turned, normals @ turned, friction) is holds


@pytest.mark.parametrize(
    "call",
    [
        lambda: squeeze_for(math.nan),
        lambda: squeeze_for(0.1, friction=0.0),
        lambda: angle_for(25.0),
        lambda: is_antipodal([[0, 0, 0], [0, 0, 0]], [[1, 0, 0], [-1, 0, 0]]),
        lambda: is_antipodal([[0, 0, 0]], [[1, 0, 0]]),
    ],
)
def test_the_helpers_refuse_nonsense(call):
    with pytest.raises(So101Error):
        call()


@pytest.mark.parametrize(("factor", "stable"), [(1.0, True), (1.5, False)])
def test_the_stiffness_limit_is_where_a_frictionless_joint_starts_to_ring(factor, stable):
    """Integrates the delayed equation of `stability`, whose unpredicted delay is 20 ms here."""
    kp, damping, inertia, step = 8.9, 0.078 * 8.9, 0.00205 * 8.9, 1e-4
    stiffness = factor * joint_limits(context())[0][0]
    q, v = [0.01] * 201, 0.0
    for _ in range(30_000):
        v -= step * (damping * v + kp * q[-1] + (stiffness - kp) * q[-201]) / inertia
        q.append(q[-1] + step * v)
    assert (max(map(abs, q[-3000:])) < 0.01) == stable


def test_a_slower_or_less_damped_arm_has_a_smaller_range():
    most = tool_limits(context())[0]
    assert tool_limits(context(dead_time=0.05))[0] < most
    assert tool_limits(context(damping=0.3))[0] < most


@pytest.mark.parametrize(("gain", "limit"), [("stiffness_y", 0), ("damping_z", 1)])
def test_impedance_takes_its_limit_and_refuses_more(gain, limit):
    law, most = law_class("impedance")(context()), tool_limits(context())[limit]
    law.gains = law.gains.updated({gain: most})
    with pytest.raises(So101Error, match=f"{gain}.*stably"):
        law.gains = law.gains.updated({gain: np.nextafter(most, np.inf)})
    assert getattr(law.gains, gain) == most


@pytest.mark.parametrize(
    ("name", "gains"),
    [
        ("impedance", {"tool_frame": 0.5}),
        ("impedance", {"tilt_stiffness": 40.0}),
        ("joint_impedance", {"stiffness_elbow_flex": 150.0}),
        ("admittance", {"damping_x": 10.0}),
        ("admittance", {"mass": 40.0}),
        ("hybrid", {"force_z": -18.0}),
        ("hybrid", {"force_z": -3.0, "stiffness_z": 0.0}),
    ],
)
def test_every_law_takes_its_defaults_and_refuses_what_it_cannot_render(name, gains):
    law = law_class(name)(context())
    law.gains = law.gains.updated({})
    with pytest.raises(So101Error):
        law.gains = law.gains.updated(gains)


def test_a_pose_is_met_in_position_even_if_its_direction_cannot_be():
    solver, start = IkSolver(), Setpoint.at_rest(named_pose("ready"))
    out_of_plane = ToolTarget.at((0.25, 0.0, 0.08), (0.0, 1.0, -1.0))
    move = aim(solver, start, out_of_plane, 0.05)
    end = move.sample(move.duration).position
    assert MODEL.tool_position(end) == pytest.approx(out_of_plane.position, abs=1e-4)
    with pytest.raises(So101Error, match="cannot reach"):
        aim(solver, start, ToolTarget.at((25.0, 0.0, 8.0)), 0.05)
