"""Letting go of an arm that was left holding."""

from contextlib import closing
from pathlib import Path

from so101_description.robot import SO101, spec_of
from so101_hardware.base.servos import release_wheels, stop_runaway_wheels
from so101_hardware.feetech.bus import Bus, BusError
from so101_hardware.feetech.serial_port import SerialPort
from so101_hardware.setup.calibration import load_calibration
from so101_hardware.setup.servo_setup import release_servos


def stop_wheels(port: str) -> None:
    """Stop a LeKiwi that was left driving, if there is one, and leave its arm as it is."""
    with closing(SerialPort(port)) as line:
        stop_runaway_wheels(Bus(line))


def release(port: str, calibration: str | Path | None = None, model: str | None = None) -> None:
    """Turn the torque off, and see each servo confirm it. An arm that is not folded falls.

    Nothing is asked or checked, so this works on an arm that `connect` refuses. To fold the arm
    first, connect and call `park`. `calibration` is needed only if the servos' ids are not 1 to 6.
    Wheels that turn are stopped first, and a `model` with wheels has them released in any case.
    """
    ids = load_calibration(calibration).id.tolist() if calibration else SO101.ids
    with closing(SerialPort(str(port))) as line:
        base = spec_of(model).base
        stop_runaway_wheels(Bus(line))
        turning = release_wheels(Bus(line), base) if base else []
        release_servos(Bus(line), ids)
    if turning:
        raise BusError(f"{', '.join(turning)} did not confirm the release; switch the power off")
