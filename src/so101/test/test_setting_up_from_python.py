"""A new arm is set up from Python as from the command line."""

import numpy as np

import so101
from so101.cli.commands.calibrate import _virtual_arm_in_a_hand
from so101.tasks import calibrate
from so101_hardware.feetech import registers
from so101_hardware.virtual import LockStepPort, VirtualArm


def test_calibrate_finds_the_stops_and_stores_them_in_servos_and_file(monkeypatch, tmp_path):
    port = _virtual_arm_in_a_hand()
    monkeypatch.setattr(calibrate, "SerialPort", lambda _: port)
    found = so101.calibrate("arm", tmp_path / "arm.json")
    true = port.arm.calibration
    assert np.abs(found.range_max - found.range_min - true.range_max + true.range_min)[:4].max() < 9
    stored = [servo[registers.MAX_POSITION] for servo in port.arm.servos]
    assert stored == so101.load_calibration(tmp_path / "arm.json").range_max.tolist()


def test_set_up_motor_gives_a_lone_servo_its_joints_id(monkeypatch):
    arm = VirtualArm(calibrated=False)
    for joint in range(1, 6):
        arm.silence(joint)
    monkeypatch.setattr(calibrate, "SerialPort", lambda _: LockStepPort(arm))
    so101.set_up_motor("arm", "wrist_flex")
    assert arm.servo(0)[registers.ID] == 4
