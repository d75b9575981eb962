"""Each doubtful point of the firmware, read both ways by the virtual servo."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from so101_description.robot import TICK
from so101_description.servo.profile import ServoSettings
from so101_hardware.feetech import registers as reg
from so101_hardware.virtual import RECREATED, Firmware, SimulationError, VirtualArm, parse_firmware

PAN = np.eye(6)[0]


def blocked_pan(**facts):
    """The arm, and a function that holds the pan's gap at so many ticks for a time."""
    arm = VirtualArm(start="zero", firmware=Firmware(defaults={reg.OVERLOAD_TORQUE: 25}, **facts))
    arm.block(0, -1e-4, 1e-4)
    arm.drive_to(np.zeros(6), ServoSettings())
    servo = arm.servo(0)

    def press(ticks, seconds):
        servo[reg.GOAL_POSITION] = 2048 + ticks
        arm.advance(arm.time + seconds)
        return servo

    return arm, press


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(
    ("latches", "gaps", "trips"),
    [
        (False, [100, 50], False),
        (True, [100, 50], True),
        (True, [50], False),  # never above the threshold
        (True, [100, 46], False),  # 19.6 %
        (True, [100, 48], True),  # 18.8 %, and 20.4 % with the start-up force
        (True, [100, 30, 50], False),
        (True, [100, -50], False),
    ],
)
def test_what_stops_the_overload_timer(latches, gaps, trips, sign):
    _, press = blocked_pan(overload_latches=latches, duty_from_ticks=True)
    for gap in gaps:
        press(sign * gap, 0.01)
    assert not press(sign * gaps[-1], 1.9)[reg.STATUS]
    assert bool(press(sign * gaps[-1], 0.2)[reg.STATUS]) == trips


@pytest.mark.parametrize(("travel", "trips"), [(45, True), (55, False)])
def test_fifty_ticks_of_travel_stop_a_latched_timer(travel, trips):
    arm, press = blocked_pan(overload_latches=True, duty_from_ticks=True)
    press(100, 0.1)
    press(55, 0.1)
    for moved in range(1, travel + 1):
        arm.block(0, -1e-4, moved * TICK)
        press(55 + moved, 0.01)
    assert bool(press(55 + travel, 2.0)[reg.STATUS]) == trips


@pytest.mark.parametrize("load_sign", [1, -1])
def test_the_documented_duty_is_reported_but_changes_no_torque(load_sign):
    arm, press = blocked_pan(duty_from_ticks=True, load_sign=load_sign)
    plain, press_plain = blocked_pan()
    for ticks, load in ((1, 0), (2, 20), (-41, -176)):
        assert press(ticks, 0.1)[reg.PRESENT_LOAD] == load_sign * load
        press_plain(ticks, 0.1)
        assert arm.truth().drive[0] == plain.truth().drive[0]


@pytest.mark.parametrize(("lock", "pause", "ramp"), [(1, 0.002, 100), (1, 0.004, 0), (0, 0.0, 0)])
def test_under_the_lock_the_ramp_goes_off_only_after_a_pause(lock, pause, ramp):
    defaults = {reg.LOCK: lock, reg.ACCELERATION_MULTIPLIER: 2}
    arm = VirtualArm(firmware=Firmware(defaults=defaults, ramp_pause=0.003))
    servo = arm.servo(0)
    servo[reg.MAX_ACCELERATION] = 0
    arm.advance(arm.time + pause)
    servo[reg.ACCELERATION] = 0
    assert (servo.ramp, servo[reg.MAX_ACCELERATION], servo[reg.ACCELERATION]) == (ramp, 0, 0)


def test_a_write_to_the_ramp_may_hold_by_chance():
    servo, held = VirtualArm(firmware=Firmware(ramp_holds=0.25)).servo(0), 0
    for _ in range(400):
        servo.power_up()
        servo[reg.MAX_ACCELERATION] = servo[reg.ACCELERATION] = 0
        held += servo.ramp == 0
    assert 75 < held < 125


@pytest.mark.parametrize("survives", [False, True])
def test_a_turn_may_survive_a_new_offset_but_not_the_power(survives):
    arm = VirtualArm(start="zero", firmware=Firmware(turns_survive_offset=survives))
    servo = arm.servo(0)
    servo[reg.HOMING_OFFSET] = -1500
    arm.place(400 * TICK * PAN)
    assert (servo.turns, servo[reg.PRESENT_POSITION]) == (1, 162)
    servo[reg.HOMING_OFFSET], servo[reg.PHASE] = 310, 28
    assert servo[reg.PRESENT_POSITION] == 2448 + 4096 * survives
    arm.reboot()
    assert servo.turns == 0


@pytest.mark.parametrize(("wraps", "shown"), [(True, 3048), (False, 3048 - 4096)])
def test_multi_turn_feedback_may_start_outside_one_turn(wraps, shown):
    firmware = Firmware(defaults={reg.PHASE: 28}, wraps_offset=wraps)
    servo = VirtualArm(start=1000 * TICK * np.eye(6)[4], firmware=firmware).servo(4)
    assert (servo.turns, servo[reg.PRESENT_POSITION]) == (0, shown)


def test_switches_are_read_from_text():
    assert parse_firmware([]) == Firmware() and parse_firmware(["recreated"]) == RECREATED
    texts = ["Overload-Latches=no", "recreated", "brakes_when_off", "ramp_holds = 0", "phase=28"]
    found = parse_firmware(texts)
    assert (found.overload_latches, found.brakes_when_off, found.ramp_holds) == (False, True, 0)
    assert (found.load_sign, found.defaults) == (-1, {reg.PHASE: 28})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("latch", "no switch 'latch'.*overload_latches"),
        ("overload_latches=maybe", "true or false"),
        ("load_sign=0", "1 or -1"),
        ("ramp_holds=nan", "give 0 to 1"),
        ("phase=300", "fits the register"),
        ("homing_offset=3000", "fits the register"),
    ],
)
def test_a_switch_that_cannot_be_read_is_named(text, message):
    with pytest.raises(SimulationError, match=message):
        parse_firmware([text])


@given(
    st.sampled_from(["", "phase=", "load_sign=", "boot_time=", "lock="]),
    st.text("019-.=e n²", max_size=6),
)
def test_any_text_gives_a_firmware_or_a_message(start, rest):
    try:
        assert len(parse_firmware([start + rest]).factory_table(False)) == reg.TABLE_SIZE
    except SimulationError as error:
        assert "give" in str(error)
