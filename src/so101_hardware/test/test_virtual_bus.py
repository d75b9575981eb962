"""The virtual servos' packets, registers, protections and faults, through a lock-step port."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from so101_description.robot import TICK
from so101_description.servo.profile import ServoSettings, stock_profile
from so101_hardware.feetech import registers as reg
from so101_hardware.feetech.protocol import BROADCAST_ID, Instruction, ServoAlarm, frame, parse
from so101_hardware.setup.calibration import default_calibration
from so101_hardware.virtual import (
    Faults,
    Firmware,
    JointHand,
    LockStepPort,
    SimulationError,
    VirtualArm,
    virtual_leader,
)
from so101_hardware.virtual.mishaps import schedule_fault

SYNC_READ = bytes.fromhex("FF FF FE 0A 82 38 02 01 02 03 04 05 06 26")
PAN = np.eye(6)[0]


class Host:
    """The least of a driver."""

    def __init__(self, calibration=None, **options):
        self.arm = VirtualArm(calibration, **{"start": "zero", **options})
        self.port = LockStepPort(self.arm)

    def send(self, request):
        self.port.write(request)
        return self.port.read(1000, 0.003)

    def ask(self, servo, instruction, data=b""):
        return parse(self.send(frame(servo, instruction, bytes(data))))[0]

    def read(self, servo, register):
        (reply,) = self.ask(servo, Instruction.READ, [register.address, register.size])
        return register.decode(reply.data)

    def write(self, servo, register, value):
        return self.ask(servo, Instruction.WRITE, [register.address, *register.encode(value)])

    def answering(self):
        return [reply.id for reply in parse(self.send(SYNC_READ))[0]]

    def wait(self, seconds):
        self.port.sleep_until(self.port.now() + seconds)


@pytest.mark.parametrize(
    ("request_", "reply"),
    [
        ("FF FF 01 02 01 FB", "FF FF 01 02 00 FC"),
        ("FF FF 01 04 02 03 02 F3", "FF FF 01 04 00 09 03 EE"),
        ("FF FF 01 04 02 38 02 BE", "FF FF 01 04 00 00 08 F2"),
        ("FF FF 02 05 03 1F E8 0B E3", "FF FF 02 02 00 FB"),
        ("FF FF FE 04 03 28 00 D2", ""),  # a broadcast
        ("FF FF 01 02 01 FA", ""),  # a wrong checksum
        ("FF FF 07 02 01 F5", ""),  # nobody's ID
        ("FF FF 01 04 02 57 01 A0", ""),  # a read past the table
        ("FF FF 01 05 03 2A FF FF CE", ""),  # a header inside the request
        ("00 FF 12 FF FF 01 02 01 FB", "FF FF 01 02 00 FC"),
    ],
)
def test_packets_are_answered_byte_for_byte(request_, reply):
    assert Host().send(bytes.fromhex(request_)) == bytes.fromhex(reply)


def test_a_request_may_come_in_pieces_but_half_of_one_is_forgotten():
    host = Host()
    assert host.send(SYNC_READ[:5]) == b"" and len(host.send(SYNC_READ[5:])) == 48
    host.send(b"\xff\xff\x01\x60")
    host.wait(0.05)
    assert host.answering() == [1, 2, 3, 4, 5, 6]


def test_a_sync_read_takes_the_wire_time_that_was_measured_on_real_arms():
    port = Host().port
    port.write(SYNC_READ)
    assert port.read(48, 0.0001) == b""
    assert len(port.read(48, 0.05)) == 48
    assert port.now() == pytest.approx(0.001, abs=0.0001)


def test_reads_and_writes_at_the_edges_of_the_table():
    host = Host()
    assert len(host.ask(1, Instruction.READ, [80, 20])[0].data) == 7
    assert host.write(1, reg.MODEL_NUMBER, 5) and host.read(1, reg.MODEL_NUMBER) == 777
    host.write(1, reg.RESPONSE_LEVEL, 0)
    assert host.write(1, reg.P_GAIN, 20) == [] and host.read(1, reg.P_GAIN) == 20


def test_a_staged_write_waits_for_action():
    host = Host()
    host.ask(1, Instruction.REG_WRITE, [42, 0, 9])
    assert (host.read(1, reg.STAGED_WRITE), host.read(1, reg.GOAL_POSITION)) == (1, 0)
    assert host.ask(BROADCAST_ID, Instruction.ACTION) == []
    assert (host.read(1, reg.STAGED_WRITE), host.read(1, reg.GOAL_POSITION)) == (0, 0x900)


def test_id_baud_rate_and_reset():
    host = Host()
    assert host.write(2, reg.ID, 9)[0].id == 2
    assert host.answering() == [1, 3, 4, 5, 6]
    host.write(9, reg.BAUD_RATE, 1)
    assert host.ask(9, Instruction.PING) == []
    host.port.set_baud_rate(500_000)
    assert host.ask(9, Instruction.RESET) and host.answering() == []
    host.port.set_baud_rate(1_000_000)
    assert host.read(9, reg.HOMING_OFFSET) == 0


def test_servos_that_share_an_id_garble_each_other():
    host = Host()
    host.arm.servo("elbow_flex").store({reg.ID: 1})
    assert host.ask(1, Instruction.READ, [0, 87]) == []


def test_lock_decides_what_is_stored_and_wears_the_eeprom():
    host = Host(trace=True)
    host.write(1, reg.P_GAIN, 10)
    assert host.read(1, reg.P_GAIN) == 10 and host.arm.eeprom_writes == 0
    host.write(1, reg.LOCK, 0)
    host.write(1, reg.MAX_TORQUE, 500)
    assert host.arm.servos[0].eeprom_writes == {16: 1, 17: 1}
    assert host.read(1, reg.TORQUE_LIMIT) == 1000
    host.arm.reboot(0, boot_time=0.0)
    assert [host.read(1, r) for r in (reg.P_GAIN, reg.TORQUE_LIMIT, reg.LOCK)] == [32, 500, 1]
    assert [write[1] for request in host.arm.trace for write in request.writes()] == [21, 55, 16]


@pytest.mark.parametrize("switches_on", [True, False])
def test_a_goal_turns_the_torque_on_and_is_clamped_to_the_limits(switches_on):
    host = Host(firmware=Firmware(goal_turns_torque_on=switches_on))
    host.write(1, reg.MAX_POSITION, 2200)
    host.write(1, reg.GOAL_POSITION, 3000)
    host.wait(1.5)
    assert host.read(1, reg.GOAL_POSITION) == 3000
    assert host.read(1, reg.TORQUE_ENABLE) == switches_on
    assert host.read(1, reg.PRESENT_POSITION) == pytest.approx(
        2200 if switches_on else 2048, abs=20
    )


@pytest.mark.parametrize("resumes", [True, False])
def test_torque_on_holds_or_resumes_the_old_goal(resumes):
    host = Host(firmware=Firmware(resumes_old_goal=resumes))
    host.write(1, reg.GOAL_POSITION, 2400)
    host.write(1, reg.TORQUE_ENABLE, 0)
    host.wait(0.2)
    host.write(1, reg.TORQUE_ENABLE, 1)
    host.wait(1.5)
    assert host.read(1, reg.PRESENT_POSITION) == pytest.approx(2400 if resumes else 2048, abs=20)


def test_the_ramp_is_off_only_after_85_then_41():
    def moved(*writes):
        host = Host()
        for register, value in (*writes, (reg.GOAL_POSITION, 3000)):
            host.write(1, register, value)
        host.wait(0.1)
        return host.read(1, reg.PRESENT_POSITION) - 2048

    top, asked = reg.MAX_ACCELERATION, reg.ACCELERATION
    assert moved() == moved((asked, 0), (top, 0)) == moved((asked, 254))
    assert moved() < moved((top, 254), (asked, 254)) < moved((top, 0), (asked, 0))


def test_the_offset_shifts_and_wraps_the_reading():
    host = Host(calibrated=False)
    assert host.read(1, reg.PRESENT_POSITION) == 2048 + 310
    host.write(1, reg.HOMING_OFFSET, -2000)
    assert host.read(1, reg.PRESENT_POSITION) == (2358 + 2000) % 4096
    host.arm.place(-400 * TICK * PAN)
    assert host.read(1, reg.PRESENT_POSITION) == 4096 - 138
    host.write(1, reg.PHASE, 12 | reg.MULTI_TURN_FEEDBACK)
    assert host.read(1, reg.PRESENT_POSITION) == -138
    host.write(1, reg.TORQUE_ENABLE, 128)
    assert (host.read(1, reg.PRESENT_POSITION), host.read(1, reg.TORQUE_ENABLE)) == (2048, 0)


def test_changing_the_offset_under_torque_moves_the_joint():
    host = Host()
    host.write(1, reg.TORQUE_ENABLE, 1)
    host.write(1, reg.HOMING_OFFSET, 310 + 200)
    host.wait(1.0)
    assert host.arm.true_position()[0] == pytest.approx(200 * TICK, abs=0.03)


def test_a_reversed_servo_counts_against_its_joint():
    host = Host(replace(default_calibration(), drive_mode=np.array([1, 0, 0, 0, 0, 0])))
    host.arm.drive_to(0.5 * PAN, ServoSettings())
    host.wait(1.0)
    assert host.arm.true_position()[0] == pytest.approx(0.5, abs=0.04)
    assert host.read(1, reg.PRESENT_POSITION) < 2048


def test_speed_duty_and_step_modes():
    host = Host()
    host.write(1, reg.TORQUE_ENABLE, 1)
    host.write(1, reg.OPERATING_MODE, 1)
    assert host.read(1, reg.TORQUE_ENABLE) == 0
    host.write(1, reg.GOAL_VELOCITY, -400)
    host.write(5, reg.OPERATING_MODE, 2)
    host.write(5, reg.GOAL_TIME, 200)
    for register, value in [(reg.MIN_POSITION, 0), (reg.MAX_POSITION, 0), (reg.OPERATING_MODE, 3)]:
        host.write(6, register, value)
    before = host.read(6, reg.PRESENT_POSITION)
    host.write(6, reg.GOAL_POSITION, 100)
    host.write(6, reg.GOAL_POSITION, 100)
    host.wait(1.2)
    assert host.read(1, reg.PRESENT_VELOCITY) == pytest.approx(-400, abs=50)
    assert host.read(5, reg.PRESENT_LOAD) == 200 and host.read(5, reg.PRESENT_VELOCITY) > 300
    assert host.read(6, reg.PRESENT_POSITION) - before == pytest.approx(200, abs=20)


def stalled(**options):
    host = Host(**options)
    host.arm.block("shoulder_pan", upper=0.0)
    host.arm.drive_to(1.5 * PAN, ServoSettings())
    return host


def test_overload_protection_trips_after_two_seconds_and_clears_when_the_demand_falls():
    host = stalled(firmware=Firmware(defaults={reg.PROTECTION_CURRENT: 500}))
    host.wait(1.95)
    assert (host.read(1, reg.STATUS), host.read(1, reg.PRESENT_LOAD)) == (0, 1000)
    host.wait(0.15)
    assert host.ask(1, Instruction.PING)[0].code == ServoAlarm.OVERLOAD
    assert host.read(1, reg.PRESENT_LOAD) == 200
    host.write(1, reg.GOAL_POSITION, 2048)
    host.wait(0.05)
    assert host.read(1, reg.STATUS) == 0


def test_over_current_turns_the_torque_off_until_the_next_goal():
    host = stalled()
    host.write(1, reg.TORQUE_LIMIT, 790)
    host.wait(2.1)
    assert (host.read(1, reg.STATUS), host.read(1, reg.TORQUE_ENABLE)) == (ServoAlarm.CURRENT, 0)
    host.write(1, reg.GOAL_POSITION, 2048)
    assert (host.read(1, reg.STATUS), host.read(1, reg.TORQUE_ENABLE)) == (0, 1)


def test_a_stall_heats_the_servo_until_it_cuts_out_and_cools():
    host = stalled(heating=True, temperature_c=69.0)
    host.write(1, reg.TORQUE_LIMIT, 750)
    host.wait(1.0)
    assert host.arm.truth().drive[0] == pytest.approx(
        0.75 * host.arm.profile.joints.torque_limit[0] / 1.177, rel=0.01
    )
    host.wait(6.0)
    assert (host.read(1, reg.STATUS), host.read(1, reg.PRESENT_LOAD)) == (ServoAlarm.TEMPERATURE, 0)
    assert host.read(5, reg.PRESENT_TEMPERATURE) < 69
    host.arm.set_temperature(64.0)
    host.wait(0.01)
    assert host.read(1, reg.STATUS) == 0


def test_twelve_volts_alarm_only_the_lower_type():
    wrong, right = Host(voltage=12.0), Host(profile=stock_profile(12.0))
    assert wrong.ask(1, Instruction.PING)[0].code == ServoAlarm.VOLTAGE
    assert (wrong.read(1, reg.PRESENT_VOLTAGE), wrong.read(1, reg.MAX_VOLTAGE)) == (120, 80)
    assert right.ask(1, Instruction.PING)[0].code == 0


def test_a_noisy_voltage_reading_comes_with_the_drive():
    host = stalled(firmware=Firmware(voltage_noise=1.0))
    host.wait(0.1)
    assert np.std([host.read(1, reg.PRESENT_VOLTAGE) for _ in range(50)]) > 5
    assert host.read(5, reg.PRESENT_VOLTAGE) == 74


@pytest.mark.parametrize("fault", ["lost", "corrupt", "lost_requests"])
def test_random_faults_come_at_their_rate_and_are_seeded(fault):
    def replies():
        host = Host(faults=Faults(**{fault: 0.1}), seed=4)
        return [len(parse(host.send(SYNC_READ), 2)[0]) for _ in range(200)]

    counts = replies()
    assert 1 - np.mean(counts) / 6 == pytest.approx(0.1, abs=0.04)
    assert counts == replies()


@pytest.mark.parametrize("faults", [Faults(late=1.0, late_by=0.016), Faults(usb_latency=0.016)])
def test_a_late_answer_arrives_after_the_host_gave_up(faults):
    host = Host(faults=faults)
    assert host.answering() == []
    host.port.discard_input()
    assert len(host.port.read(48, 0.05)) == 48
    assert host.port.now() == pytest.approx(0.017, abs=0.0002)


def test_a_silent_servo_keeps_its_torque_and_a_brown_out_drops_it():
    host = Host()
    host.arm.drive_to(0 * PAN, ServoSettings())
    host.arm.silence("elbow_flex")
    assert host.answering() == [1, 2, 4, 5, 6] and host.arm.truth().torque_on.all()
    host.arm.silence("elbow_flex", False)
    host.arm.brown_out(0.1)
    host.wait(0.35)
    assert host.answering() == [] and not host.arm.truth().torque_on.any()
    host.wait(0.1)
    assert len(host.answering()) == 6 and host.read(1, reg.P_GAIN) == 32


def test_unplugging_ends_the_port_but_not_the_torque():
    host = Host()
    host.arm.drive_to(0 * PAN)
    host.arm.at(0.5, host.arm.unplug)
    host.wait(0.6)
    host.arm.plug_in()
    with pytest.raises(OSError, match="gone"):
        host.answering()
    host.port = LockStepPort(host.arm)
    assert host.read(1, reg.TORQUE_ENABLE) == 1


def test_a_written_fault_is_timed_from_torque_on():
    host = Host()
    for text in ["silent:wrist_flex@0.5", "firmware:gripper=9", "obstacle:shoulder_pan=0.2"]:
        schedule_fault(host.arm, text)
    for text in ["overload:wrist_roll@0.1", "heat:gripper=50@0", "voltage=7@0", "push=0,0,1,9@0"]:
        schedule_fault(host.arm, text)
    host.wait(1.0)
    host.arm.drive_to(0.5 * PAN, ServoSettings())
    host.wait(0.45)
    assert len(host.answering()) == 6
    host.wait(0.1)
    assert host.answering() == [1, 2, 3, 5, 6]
    gripper = (reg.FIRMWARE_MINOR, reg.PRESENT_TEMPERATURE, reg.PRESENT_VOLTAGE)
    assert [host.read(6, register) for register in gripper] == [9, 50, 70]
    assert host.read(5, reg.STATUS) == ServoAlarm.OVERLOAD
    truth = host.arm.truth()
    assert truth.position[0] == pytest.approx(0.2, abs=0.001) and truth.external_torque[0] < -1
    assert truth.tool_force[2] == 1.0


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("explode", "write one of"),
        ("silent", "silent:JOINT"),
        ("silent:elbow", "no joint 'elbow'"),
        ("unplug:gripper", "write it as unplug"),
        ("voltage=99@1", "give 1 to 25"),
        ("push=1,2", "FX,FY,FZ,SECONDS"),
        ("reboot@-1", "the time of"),
    ],
)
def test_a_badly_written_fault_is_refused(text, cause):
    with pytest.raises(SimulationError, match=cause):
        schedule_fault(VirtualArm(), text)


def test_a_hand_leads_a_limp_leader_and_sweeps_to_the_stops():
    def path(time):
        return 0.4 + 0.4 * np.sin(2 * time + np.arange(6))

    leader = virtual_leader(path)
    leader.advance(1.0)
    np.testing.assert_allclose(leader.true_position(), path(1.0), atol=0.015)
    leader.let_go()
    leader.add(JointHand(lambda time: [9, *[np.nan] * 5]))
    leader.advance(2.0)
    assert leader.servos[0][reg.PRESENT_POSITION] == leader.calibration.range_max[0]
    assert not leader.truth().torque_on.any()


requests = st.builds(
    frame,
    st.sampled_from([1, 2, 6, BROADCAST_ID]),
    st.sampled_from([*Instruction, Instruction.WRITE, 0x55]),
    st.builds(lambda a, rest: bytes([a]) + rest, st.integers(0, 90), st.binary(max_size=12)),
)


@given(st.lists(requests | st.binary(max_size=20), max_size=25))
def test_no_bytes_break_the_bus_or_the_physics(stream):
    host = Host()
    for request in stream:
        host.send(request)
    host.wait(0.3)
    position = host.arm.true_position()
    assert np.all(
        (host.arm.stops.lower - 0.03 < position) & (position < host.arm.stops.upper + 0.03)
    )
