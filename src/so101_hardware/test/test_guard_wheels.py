"""The guard of the wheels: by itself, and on the virtual LeKiwi through its port."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from so101_description.model.wheels import Wheels
from so101_description.robot import LEKIWI, ModelError
from so101_hardware.arm import Arm
from so101_hardware.ending import condition_of
from so101_hardware.feetech import registers
from so101_hardware.feetech.bus import BusError
from so101_hardware.guard import GuardError, GuardLimits, GuardState
from so101_hardware.guard import wheels as limits
from so101_hardware.virtual import RECREATED, Faults, Firmware, LockStepPort, named_arm

WHEELS, PERIOD, FLAT_OUT = Wheels.nominal(LEKIWI.base), 0.01, (1.0, 0.0, 0.0)
TWISTS = st.tuples(st.floats(-1.4, 1.4), st.floats(-1.4, 1.4), st.floats(-10, 10)).map(np.array)


def kiwi(**options):
    virtual = named_arm("typical", model="lekiwi", **options)
    return virtual, Arm(LockStepPort(virtual), model="lekiwi")


def run(arm, seconds, twist=None):
    for _ in range(round(seconds / PERIOD)):
        began = arm.port.now()
        if twist is not None:
            arm.base.drive(twist)
        arm.read()
        arm.port.sleep_until(began + PERIOD)


def cruising(**options):
    virtual, arm = kiwi(**options)
    run(arm, 1.2, FLAT_OUT)
    assert virtual.base.speed == pytest.approx(0.266, abs=0.02)
    return virtual, arm, virtual.base.pose


def rolled_on(virtual, start):
    """[m] once it stands."""
    virtual.advance(virtual.time + 1.0)
    assert virtual.base.speed < 1e-3
    return math.dist(virtual.base.pose[:2], start[:2])


@given(st.lists(TWISTS, min_size=1, max_size=4), st.booleans())
def test_no_twist_exceeds_a_limit_and_the_base_keeps_the_way_that_was_asked(twists, is_out):
    guard, time = limits.WheelGuard(LEKIWI.base, WHEELS, GuardLimits()), 0.0
    for twist in twists:
        for _ in range(170):
            before, time = guard.twist, time + PERIOD
            guard.accept(twist, time, 0.25)
            speeds = guard.step(time, is_out)
            assert np.abs(speeds).max() <= LEKIWI.base.top_speed + 1e-9
            assert math.hypot(*(guard.twist - before)[:2]) <= limits.ACCELERATION * PERIOD + 1e-9
            assert not is_out or math.hypot(*guard.twist[:2]) <= limits.ARM_OUT_SPEED + 1e-9
            assert not is_out or abs(guard.twist[2]) <= limits.ARM_OUT_TURNING + 1e-9
        assert np.cross(guard.twist, twist) == pytest.approx(np.zeros(3), abs=1e-9)


@pytest.mark.parametrize(
    ("twist", "lease", "cause"),
    [
        ((200, 0, 0), 0.2, "millimetres"),
        ((0, 0, 45), 0.2, "degrees"),
        ((math.nan, 0, 0), 0.2, "nan"),
        ((0.1, 0, 0), 60, "up to 1 s"),
    ],
)
def test_a_twist_in_other_units_is_refused_and_stops_the_base(twist, lease, cause):
    virtual, arm, start = cruising()
    with pytest.raises(GuardError, match=cause):
        arm.base.drive(twist, lease)
    run(arm, 0.4)
    assert rolled_on(virtual, start) < 0.04


@pytest.mark.parametrize("firmware", [Firmware(), RECREATED], ids=["manual", "recreated"])
@pytest.mark.parametrize(
    ("stop", "within"),
    [
        (lambda arm: run(arm, 0.6), 0.1),
        (lambda arm: arm.hold("a stop"), 0.04),
        (lambda arm: (arm.emergency_stop(), run(arm, 1.0, FLAT_OUT)), 0.04),
        (lambda arm: (arm.guard.fault("its own"), run(arm, 1.0, FLAT_OUT)), 0.04),
        (lambda arm: (arm.permit(0.0), run(arm, 1.0, FLAT_OUT)), 0.04),
        (lambda arm: arm.close(), 0.04),
    ],
    ids=["silence", "hold", "emergency", "fault", "no permit", "close"],
)
def test_whatever_stops_the_arm_stops_the_base(stop, within, firmware):
    virtual, arm, start = cruising(firmware=firmware)
    stop(arm)
    assert rolled_on(virtual, start) < within


def test_after_a_pause_it_sets_off_from_rest():
    _, arm, _ = cruising()
    arm.port.sleep_until(arm.port.now() + 0.3)
    run(arm, 0.05, FLAT_OUT)
    assert 0.0 < arm.base.guard.twist[0] < 0.03


def test_with_the_arm_out_it_is_slower():
    virtual, arm = kiwi(start="zero")
    arm.enable()
    run(arm, 1.0, FLAT_OUT)
    assert virtual.base.speed == pytest.approx(limits.ARM_OUT_SPEED, abs=0.01)


def jam(virtual):
    virtual.servo("base_left_wheel").motor["friction"] = 10.0


@pytest.mark.parametrize(
    ("mishap", "cause"),
    [
        (lambda v: v.silence("base_back_wheel"), "base_back_wheel stopped answering"),
        (lambda v: v.reboot("base_left_wheel", 0.02), "base_left_wheel rebooted"),
        (lambda v: v.set_temperature(68.0, "base_right_wheel"), "base_right_wheel is at 68 °C"),
        (lambda v: v.trip_overload("base_back_wheel"), "overload alarm"),
        (jam, "base_left_wheel turns at 0.0 rad/s"),
    ],
)
def test_a_wheel_in_trouble_faults_the_robot_and_stops_the_others(mishap, cause):
    virtual, arm, start = cruising()
    mishap(virtual)
    run(arm, 1.0, FLAT_OUT)
    assert arm.state is GuardState.FAULT and cause in arm.reason
    assert rolled_on(virtual, start) < 0.12


def test_wheels_that_may_still_turn_are_never_said_to_have_stopped():
    virtual, arm, _ = cruising()
    for wheel in LEKIWI.base.wheels:
        virtual.silence(wheel)
    run(arm, 1.0, FLAT_OUT)
    assert "no wheel answers" in arm.reason
    left = condition_of(arm)
    assert "may still turn: switch the power off" in left.text and not left.limp


@pytest.mark.parametrize("then", [lambda arm: run(arm, 0.5), Arm.close])
def test_wheels_that_missed_their_release_are_stopped_once_they_hear_again(then):
    virtual, arm, _ = cruising()
    for wheel in LEKIWI.base.wheels:
        virtual.silence(wheel)
    run(arm, 0.7)
    condition_of(arm)
    for wheel in LEKIWI.base.wheels:
        virtual.silence(wheel, False)
    start = virtual.base.pose
    then(arm)
    assert rolled_on(virtual, start) < 0.04 and not arm.base.doubt


@pytest.mark.parametrize("later", [0.0, 0.3, 0.6, 0.9])
def test_a_wheel_that_reboots_is_given_no_position_to_run_to(later):
    virtual, arm, _ = cruising()
    run(arm, later, FLAT_OUT)
    start = virtual.base.pose
    virtual.reboot("base_left_wheel", 0.02)
    run(arm, 1.0, FLAT_OUT)
    assert rolled_on(virtual, start) < 0.05 and abs(virtual.base.pose[2] - start[2]) < 0.1


def test_an_arm_that_is_too_hot_stops_the_base():
    virtual, arm, _ = cruising()
    arm.enable()
    virtual.set_temperature(66.0, "elbow_flex")
    run(arm, 2.0, FLAT_OUT)
    assert arm.guard.unwell and virtual.base.speed < 0.001


def test_it_drives_on_after_a_reboot_and_a_reset():
    virtual, arm, _ = cruising()
    virtual.reboot("base_left_wheel")
    run(arm, 1.5)
    arm.reset()
    run(arm, 1.2, FLAT_OUT)
    assert virtual.base.speed == pytest.approx(0.266, abs=0.02), arm.reason


@pytest.mark.parametrize(
    "faults",
    [
        Faults(lost=0.03, corrupt=0.03, lost_requests=0.03),
        Faults(late=0.03),
        Faults(usb_latency=0.016),
    ],
)
def test_a_poor_bus_neither_stops_it_nor_loses_a_turn(faults):
    virtual, arm = kiwi(faults=faults)
    start = virtual.base.shaft_position()
    run(arm, 6.0, (0.2, 0.0, 0.3))
    assert arm.state is GuardState.OFF and virtual.base.speed > 0.15
    run(arm, 1.0)
    assert arm.base.reading.angle == pytest.approx(virtual.base.shaft_position() - start, abs=0.01)


def test_driving_stores_nothing_and_leaves_the_wheels_limp():
    virtual, arm, _ = cruising()
    arm.close()
    assert not virtual.eeprom_writes
    assert not any(servo[registers.TORQUE_ENABLE] for servo in virtual.base.servos)


def test_wheels_that_were_left_turning_are_stopped_even_if_connecting_fails(caplog):
    virtual, _, _ = cruising()
    start = virtual.base.pose
    virtual.silence("gripper")
    with pytest.raises(BusError, match="gripper"):
        Arm(LockStepPort(virtual), model="lekiwi")
    assert rolled_on(virtual, start) < 0.06 and "left the wheels turning" in caplog.text


@pytest.mark.parametrize(
    ("true", "told", "silent", "error", "cause"),
    [
        ("so101", "lekiwi", None, ModelError, "none answers"),
        ("lekiwi", "so101", None, ModelError, "give the model lekiwi,"),
        ("lekiwi100", "so100", None, ModelError, "give the model lekiwi100"),
        ("lekiwi", "lekiwi", "base_back_wheel", BusError, r"base_back_wheel \(id 8\)"),
    ],
)
def test_a_wrong_model_or_a_silent_wheel_is_named_and_nothing_is_written(
    true, told, silent, error, cause
):
    virtual = named_arm("typical", model=true, trace=True)
    if silent:
        virtual.silence(silent)
    with pytest.raises(error, match=cause):
        Arm(LockStepPort(virtual), model=told)
    assert not virtual.writes()


def test_without_a_model_a_lekiwis_arm_works_alone():
    arm = Arm(LockStepPort(named_arm("typical", model="lekiwi")))
    arm.enable()
    assert arm.base is None and arm.holding_torque
