from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import step

from so101_description.servo import equation, simulation
from so101_description.servo.profile import JointParameters, stock_profile

# One mass, with no kick and only dry friction, for which theory has closed forms.
PLAIN = {"stiffness": 8.9, "damping": 0.078 * 8.9, "inertia": 0.018, "dead_time": 0.02}
PLAIN |= {"dead_band": 0.008, "friction": 0.128, "load_friction": 0.0, "stribeck": 0.0}
PLAIN |= {"stribeck_speed": 0.05, "torque_limit": 3.47}
JOINTS = JointParameters(**{name: np.full(6, value) for name, value in PLAIN.items()})


def one_joint(time, goal, load=0.0, start=0.0, ramp=0.0, **changes):
    joints = replace(JOINTS, **{name: np.full(6, value) for name, value in changes.items()})
    count = len(time)
    return simulation.simulate_joint(
        simulation.parameter_rows(joints)[:1].copy(),
        time + simulation.LEAD_IN,
        simulation.setpoint_integral(time, goal, ramp, False),
        np.full((count, 1), load),
        np.zeros((count, 1)),
        np.tile([start, 0.0], (count, 1)),
        np.zeros(count, bool),
    )[:, 0]


@given(st.floats(-0.999, 0.999), st.floats(1e-4, 0.02))
def test_a_joint_that_friction_can_hold_does_not_creep(share, dt):
    assert equation.velocity_step(0.0, 0.2 * share, 0.2, 1.0, 0.03, dt) == 0.0


@given(st.floats(-5, 5), st.floats(0, 1), st.floats(1e-5, 0.1), st.floats(1e-4, 0.05))
def test_friction_and_damping_never_reverse_or_speed_up_a_joint(velocity, friction, inertia, dt):
    after = equation.velocity_step(velocity, 0.0, friction, 1.0, inertia, dt)
    assert after * velocity >= 0.0 and abs(after) <= abs(velocity)


@given(st.floats(0.15, 3.0), st.sampled_from([-1.0, 1.0]))
def test_gap_for_inverts_the_drive_away_from_zero(size, sign):
    torque = np.full(6, size * sign)
    gap = equation.gap_for(torque, JOINTS)
    assert equation.torque_at(gap, JOINTS) == pytest.approx(torque, abs=1e-6)
    scalar = equation.drive_torque(gap[0], JOINTS.stiffness[0], JOINTS.dead_band[0], 9.0)
    assert scalar == pytest.approx(torque[0], abs=1e-6)


@pytest.mark.parametrize("kick", [0.0, 0.03])
def test_a_step_without_friction_is_the_linear_systems(kick):
    time = np.arange(60) * 0.01
    position = one_joint(time, 0.1 * (time > 0.095), dead_band=0.0, friction=0.0, kick=kick)
    filtering = [equation.KICK_FILTER, 1.0]
    drive = JOINTS.stiffness[0] * np.array([equation.KICK_FILTER + kick, 1.0])
    plant = np.polymul([JOINTS.inertia[0], JOINTS.damping[0], 0.0], filtering)
    _, expected = step((drive, np.polyadd(plant, drive)), T=time[:48])
    assert position[12:] == pytest.approx(0.1 * expected, abs=4e-4)  # 0.1 s, and 20 ms dead time


@pytest.mark.parametrize("rate", [30, 100, 200])
def test_a_steady_ramp_lags_by_damping_dead_time_and_half_a_period(rate):
    time = np.arange(2 * rate) / rate
    position = one_joint(time, 0.5 * time, dead_band=0.0, friction=0.0)
    assert (time - position / 0.5)[-1] == pytest.approx(0.078 + 0.02 + 0.5 / rate, abs=6e-4)


@pytest.mark.parametrize(("start", "sag"), [(0.1, 0.0143), (-0.1, 0.0430)])
def test_a_loaded_joint_stops_where_friction_holds_it(start, sag):
    reference = {"stiffness": 13.64, "damping": 1.058, "friction": 0.196, "dead_band": 0.0}
    position = one_joint(np.arange(200) * 0.01, np.zeros(200), 0.391, start, **reference)
    assert -position[-1] == pytest.approx(sag, abs=1e-4)


@given(st.floats(-3, 3), st.floats(4, 39))
def test_the_ramp_arrives_in_near_minimum_time_within_its_limits(goal, acceleration):
    setpoint, speed, dt = 0.0, 0.0, 0.002
    least = max(2 * np.sqrt(abs(goal) / acceleration), abs(goal) / 5.2 + 5.2 / acceleration)
    for _ in range(int(least / dt) + 10):
        before = speed
        setpoint, speed = equation.ramp_step(setpoint, speed, goal, acceleration, 5.2, dt)
        assert abs(speed) <= 5.2 + 1e-9
        assert abs(speed - before) <= acceleration * dt + 2 * equation.RAMP_LEAST_SPEED
    assert setpoint == pytest.approx(goal, abs=1e-4)


def geared(steps, torque, twist=0.0, link_torque=0.0, play=0.008, compliance=0.008):
    """Rows of the link's angle and the twist, every millisecond."""
    speed = velocity = angle = 0.0
    for _ in range(steps):
        rotor, link = (speed, torque, 0.1, 0.6, 0.01), (velocity, link_torque, 0.015, 0.01)
        speed, velocity, _ = equation.geared_step(rotor, link, twist, play, compliance, 0.001)
        angle, twist = angle + 0.001 * velocity, twist + 0.001 * (speed - velocity)
        yield angle, twist


def test_the_link_stays_put_until_the_rotor_has_crossed_the_play():
    angle, twist = np.array(list(geared(300, 0.15, twist=-0.004))).T
    assert twist[np.argmax(angle != 0.0)] == pytest.approx(0.004, abs=1e-4) and angle[-1] > 0.01


@given(st.floats(0.02, 0.09), st.floats(0.0, 0.02), st.floats(0.002, 0.02))
def test_a_load_winds_the_gears_up_by_half_the_play_and_their_give(load, play, compliance):
    *_, (_, twist) = geared(6000, load, 0.0, -load, play, compliance)
    assert twist == pytest.approx(0.5 * play + compliance * load, abs=1e-4)


def test_the_stock_joint_crosses_its_play_without_moving_the_link():
    time, stock = np.arange(100) * 0.01, vars(stock_profile().joints)
    loose = {name: value[0] for name, value in stock.items() if name != "geared"}
    tight = loose | {"play": 0.0}
    moved_at = [np.argmax(one_joint(time, 0.05 * time, **j) > 1e-5) for j in (loose, tight)]
    assert (moved_at[0] - moved_at[1]) * 0.01 > 0.02


def test_a_ramp_of_zero_is_off():
    assert equation.ramp_step(0.0, 0.0, 1.0, 0.0, 5.2, 0.002) == (1.0, 0.0)
