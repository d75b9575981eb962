"""Each of the watchdog's limits, on both sides, from readings made by hand."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from so101_description.clearance.scene import Scene, Sphere
from so101_description.model.dynamics import ArmModel
from so101_description.robot import named_pose
from so101_description.servo.profile import stock_profile
from so101_description.servo.reading import Reading
from so101_estimation.estimator.kalman import Estimator
from so101_estimation.watchdog import Watchdog, WatchdogError, WatchdogLimits

READY, PROFILE = named_pose("ready"), stock_profile()
DEEP = np.array([0.0, 1.2, 0.0, 0.3, 0.0, 0.3])
JAW_IN_THE_BASE = np.array([0.0, 0.3, 1.69, 1.65, 0.0, 0.3])


def standing(pose, duration):
    """Estimates of an arm that is carried, and still, at a pose."""
    estimator = Estimator(PROFILE)
    goal = pose + ArmModel().gravity(pose) / PROFILE.joints.stiffness
    return [estimator.update(Reading(t, pose, goal, t)) for t in np.arange(0, duration, 0.01)]


@pytest.mark.parametrize(
    ("error", "touching", "stops"), [(0.33, False, False), (0.5, False, True), (0.5, True, False)]
)
def test_following_error(error, touching, stops):
    watchdog = Watchdog(PROFILE)
    target = READY + error * np.eye(6)[2]
    alarms = [watchdog.check(each, target, touching) for each in standing(READY, 1.5)]
    assert not any(alarms[:20])  # the arm is given time
    assert bool(alarms[-1]) == stops
    assert not stops or "elbow_flex" in alarms[-1].reason


def test_an_alarm_latches_until_reset():
    watchdog, estimates = Watchdog(PROFILE), standing(READY, 1.0)
    for estimate in estimates:
        watchdog.check(estimate, READY + 1.0)
    assert watchdog.check(estimates[-1], READY)
    watchdog.reset()
    assert watchdog.check(estimates[-1], READY) is None


@pytest.mark.parametrize(
    ("end", "scene", "cause"),
    [
        (DEEP, Scene(), "below the table"),
        (JAW_IN_THE_BASE, Scene(table_height=None), "base_link"),
        (READY + np.eye(6)[0], Scene((Sphere("mug", (0.22, -0.12, 0.1), 0.05),)), "mug"),
    ],
)
def test_a_path_out_of_bounds_is_refused_but_the_way_back_is_not(end, scene, cause):
    watchdog = Watchdog(PROFILE, scene=scene)
    path = np.linspace(READY, end, 200)
    with pytest.raises(WatchdogError, match=cause) as refusal:
        watchdog.check_path(READY, path)
    row = int(str(refusal.value).split()[2])
    watchdog.check_path(READY, path[: row - 8])
    watchdog.check_path(path[row + 2], path[row + 2 :: -1])
    with pytest.raises(WatchdogError, match=cause):  # it also looks between two rows
        watchdog.check_path(READY, path[[0, -1]])


def test_contact_mode_may_meet_the_table_but_never_the_arm_itself():
    Watchdog(PROFILE).check_path(READY, np.linspace(READY, DEEP, 50), touching=True)
    with pytest.raises(WatchdogError, match="base_link"):
        Watchdog(PROFILE).check_path(READY, np.linspace(READY, JAW_IN_THE_BASE, 50), touching=True)


def test_measured_zeros_and_a_fit_tighten_the_limits():
    loose = WatchdogLimits.for_profile(PROFILE)
    tight = WatchdogLimits.for_profile(
        replace(PROFILE, source="fitted", zero_source=("geometry",) * 6)
    )
    assert tight.table_overlap < 0.02 < 0.067 < loose.table_overlap
    assert tight.contact_gap < loose.contact_gap


@pytest.mark.parametrize(
    "section",
    [
        {"speed": 1},
        {"tool_speed": -1},
        {"tool_speed": "fast"},
        {"tool_speed": float("nan")},
        {"workspace_lower": [0, 0]},
        {"workspace_lower": [2, 0, 0]},
        {"stop_distance": 2},
        "off",
    ],
)
def test_limits_that_make_no_sense_are_refused(section):
    with pytest.raises(WatchdogError, match="watchdog"):
        WatchdogLimits.for_profile(PROFILE.with_section("watchdog", section))


@given(st.floats(), st.floats(0.0, 2.0))
def test_the_speed_scale_falls_with_distance_and_with_silence(distance, age):
    watchdog = Watchdog(PROFILE)
    assert watchdog.speed_scale(0.0) == 1.0
    watchdog.note_distance(distance, 0.0)
    expected = np.clip(np.nan_to_num(distance, posinf=9.0), 0.3, 1.0) if age <= 0.5 else 0.3
    assert watchdog.speed_scale(age) == pytest.approx((expected - 0.3) / 0.7)


@pytest.mark.parametrize("moves", [False, True])
def test_a_speed_that_the_readings_do_not_show_is_no_alarm(moves):
    watchdog, alarm = Watchdog(PROFILE), None
    for estimate in standing(READY, 0.06):
        estimate.velocity[0] = 12.0  # some 3 m/s at the tool
        position = READY + moves * 12.0 * estimate.time * np.eye(6)[0]
        estimate.reading = Reading(estimate.time, position, position, estimate.time)
        alarm = watchdog.check(estimate)
    assert bool(alarm and "m/s" in alarm.reason) == moves
