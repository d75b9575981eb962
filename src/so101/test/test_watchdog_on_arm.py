"""The watchdog in the loop: it stops for what is wrong, and for nothing else."""

from dataclasses import replace

import numpy as np
import pytest

from so101.session.opening import StoppedError, open_session
from so101.trials.paths import make_path
from so101_controllers.targets.basic import QuinticMove
from so101_controllers.targets.sampled import SampledTarget
from so101_description.clearance.scene import Box
from so101_description.robot import named_pose
from so101_description.servo.profile import stock_profile
from so101_estimation.logs import read_path
from so101_hardware.guard import GuardState
from so101_hardware.setup.calibration import load_calibration
from so101_hardware.virtual import LockStepPort, VirtualArm, World, named_arm

READY = named_pose("ready")
PAN, LIFT = np.eye(6)[:2]
WALL = World(obstacles=(Box("wall", (0.22, -0.12, 0.1), (0.2, 0.04, 0.3)),))


def sweep(direction, speed):
    return SampledTarget(np.array([0, 0.7 / speed]), np.array([READY, READY + 0.7 * direction]))


@pytest.mark.parametrize(
    ("controller", "world", "direction", "speed"),
    [
        ("pd", WALL, PAN, 0.3),
        ("pd", WALL, PAN, 2.0),
        ("pd", World(table_height=0.0), LIFT, 0.5),
        ("direct", WALL, PAN, 0.6),
    ],
)
def test_the_arm_stops_pushing_within_200_ms_of_an_obstacle(controller, world, direction, speed):
    arm, forces = VirtualArm(world=world), []

    def feel(*_):
        forces.append((arm.time, np.linalg.norm(arm.truth().tool_force)))

    with (
        pytest.raises(StoppedError, match="still holding"),
        open_session(LockStepPort(arm), controller=controller) as session,
    ):
        session.move_to(READY)
        session.observers.append(feel)
        with pytest.raises(StoppedError, match="clear the arm's way") as stop:
            session.follow(sweep(direction, speed))
        stopped_at, stopped = arm.time, arm.true_position()
        for _ in range(100):
            session.pacer.wait()
            session.arm.read()
        raise stop.value
    assert stopped_at - next(time for time, force in forces if force > 0.05) <= 0.2
    assert np.linalg.norm(arm.truth().tool_force) < 3.0  # what friction alone can keep up
    assert arm.true_position() == pytest.approx(stopped, abs=0.08)
    assert arm.truth().torque_on.all()


def test_after_a_reset_the_arm_can_back_away_and_park():
    arm = VirtualArm(world=WALL, start="ready")
    with open_session(LockStepPort(arm)) as session:
        with pytest.raises(StoppedError):
            session.follow(sweep(PAN, 1.0))
        assert session.arm.state is GuardState.FAULT
        session.arm.reset()
        session.move_to(READY)
    assert not arm.truth().torque_on.any()


def test_in_contact_mode_the_guard_limits_the_force_instead(identified):
    arm = VirtualArm(world=WALL, start="ready")
    with open_session(LockStepPort(arm), profile=identified) as session:
        session.hold(0.3)
        session.arm.guard.set_contact(3.0)
        session.follow(sweep(PAN, 0.3))
        assert 1.0 < np.linalg.norm(arm.truth().tool_force) < 5.0
        session.arm.release()


@pytest.mark.parametrize("controller", ["pd", "direct"])
def test_it_stays_quiet_on_a_real_episode_with_an_unannounced_200_g(shared, controller):
    calibration = load_calibration(str(shared / "calibrations/follower.json"))
    time, rows = read_path(shared / "logs/lerobot-v3", 5, "percent", calibration.limits)
    with open_session(
        LockStepPort(named_arm("loaded", calibration)), calibration, None, controller
    ) as s:
        s.check_path(rows)
        assert s.track(SampledTarget(2 * time, rows)).log.duration > 2 * time[-1] - 0.02


def test_it_stays_quiet_when_200_g_is_picked_up_and_dropped(identified):
    arm, path = VirtualArm(start="ready"), make_path("multisine", 2, 6.0)
    with open_session(LockStepPort(arm), profile=identified) as session:
        session.move_to(path.position[0])
        arm.at(arm.time + 1.0, lambda: arm.set_payload(0.2))
        arm.at(arm.time + 4.5, lambda: arm.set_payload(0.0))
        assert session.follow(path).log.duration > 5.98


@pytest.mark.parametrize(
    ("limits", "move", "cause"),
    [
        ({"tool_speed": 0.1}, PAN, "m/s"),
        ({"workspace_lower": [-1, -0.05, -1]}, PAN, "workspace box along y"),
        ({"table_overlap": 0.01, "overlap": 0.005}, LIFT, "below the table"),
    ],
)
def test_the_profiles_own_limits_stop_the_arm(limits, move, cause):
    profile = replace(stock_profile(), sections={"watchdog": limits})
    arm = VirtualArm(start="ready")
    with (
        pytest.raises(StoppedError, match=cause),
        open_session(LockStepPort(arm), None, profile) as s,
    ):
        s.follow(QuinticMove(READY, READY + move, 2.0))
    assert np.abs(arm.true_position() - READY).max() < 0.7
    assert arm.truth().torque_on.all()
