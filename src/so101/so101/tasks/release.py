"""Letting go of an arm that was left holding."""

from contextlib import closing
from pathlib import Path

from so101_description.robot import SO101
from so101_hardware.feetech.bus import Bus
from so101_hardware.feetech.serial_port import SerialPort
from so101_hardware.setup.calibration import load_calibration
from so101_hardware.setup.servo_setup import release_servos


def release(port: str, calibration: str | Path | None = None) -> None:
    """Turn the torque off, and see each servo confirm it. An arm that is not folded falls.

    Nothing is asked or checked, so this works on an arm that `connect` refuses. To fold the arm
    first, connect and call `park`. `calibration` is needed only if the servos' ids are not 1 to 6.
    """
    ids = load_calibration(calibration).id.tolist() if calibration else SO101.ids
    with closing(SerialPort(str(port))) as line:
        release_servos(Bus(line), ids)
