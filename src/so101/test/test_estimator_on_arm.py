"""The estimator, against the simulator's truth and on real recordings."""

import numpy as np
import pytest

from so101.benchmarks.estimator import PAYLOAD, measure
from so101.benchmarks.real_contacts import flagged
from so101.session.opening import open_session
from so101.trials.paths import make_path
from so101_description.servo.profile import stock_profile
from so101_description.servo.profile_file import load_profile
from so101_estimation.estimator.offline import estimates
from so101_estimation.logs import read_log
from so101_hardware.virtual import Faults, LockStepPort, Push, VirtualArm, random_arm


@pytest.mark.parametrize("lost", [0.0, 0.05])
def test_it_is_finer_than_the_readings_and_its_error_bars_hold(identified, lost):
    arm = VirtualArm(start="ready", faults=Faults(lost=lost))
    found = measure(arm, load_profile(identified), "multisine", seed=1)
    assert found.position_mrad < 0.443
    assert found.velocity < found.differencing / 4
    assert min(found.position_covered, found.velocity_covered, found.torque_covered) > 0.88


def test_it_finds_a_payload(identified):
    arm = VirtualArm(start="ready")
    arm.set_payload(PAYLOAD)
    found = measure(arm, load_profile(identified), "point-to-point", seed=1)
    assert found.payload == pytest.approx(PAYLOAD, abs=0.025)


def test_it_feels_a_push_on_the_moving_tool(identified):
    arm, push, felt = VirtualArm(start="ready"), (1.5, -1.0, 0.0), []
    path = make_path("multisine", 1, 4.0)
    with open_session(LockStepPort(arm), profile=identified) as session:
        session.watchdog = None
        session.move_to(path.position[0])
        arm.add(Push(push, start=1.0))
        session.observers.append(lambda estimate, *_: felt.append(estimate.tool_force))
        session.follow(path)
        session.arm.release()
    assert np.median(felt[50:100], axis=0) == pytest.approx(np.zeros(3), abs=0.3)
    assert np.median(felt[150:], axis=0) == pytest.approx(push, abs=0.6)


def test_it_learns_the_dead_time_of_an_unmeasured_arm():
    arm = random_arm(5, start="ready")
    with open_session(LockStepPort(arm)) as session:
        session.track(make_path("policy-like", 1))
        session.arm.release()
    assert session.estimate.joints.dead_time == pytest.approx(
        arm.profile.joints.dead_time, abs=0.003
    )


def test_real_stick_slip_does_not_rewrite_the_model(shared):
    log = read_log(shared / "logs/sage/fit/friction_gravity.csv").rows(slice(3000))
    *_, last = estimates(log, stock_profile())
    assert np.all(last.joints.damping / last.joints.stiffness < 0.13)
    assert 0.004 < last.joints.play[0] < 0.02  # shoulder_pan wobbles in its play


@pytest.mark.parametrize(
    ("name", "at_least", "joints"),
    [
        ("hold_under_gravity", 1, {"shoulder_lift", "elbow_flex", "wrist_flex"}),
        ("workspace_sweep", 5, {"shoulder_lift", "elbow_flex", "wrist_flex"}),
        ("single_joint_wrist_roll", 4, {"wrist_roll"}),
    ],
)
def test_real_contacts_are_flagged(shared, name, at_least, joints):
    events = flagged(read_log(shared / f"logs/sage/contact/{name}.csv"), stock_profile())
    assert len(events) >= at_least
    assert {joint for _, joint in events} <= joints


@pytest.mark.parametrize("name", ["static_holding", "reach_and_return", "slow_precision"])
def test_real_free_motion_raises_no_alarm(shared, name):
    assert flagged(read_log(shared / f"logs/sage/check/{name}.csv"), stock_profile()) == []
