"""All of `so101 doctor`: the ports, the calibration's file, and the arm. It writes nothing."""

from contextlib import closing
from pathlib import Path

from so101.session.opening import open_port
from so101_description.errors import So101Error
from so101_description.robot import spec_of
from so101_hardware.base.servos import check_no_wheels, check_wheels, is_turning, wheel_tables
from so101_hardware.feetech.bus import Bus
from so101_hardware.feetech.serial_port import PortError, adapter_names
from so101_hardware.setup.calibration import CalibrationError, load_calibration
from so101_hardware.setup.doctor import Finding, examine


def check_up(
    port: str | None,
    calibration: str | Path | None = None,
    leader: bool = False,
    model: str | None = None,
) -> list[Finding]:
    """Every finding. What is wrong with the port, the file or the arm is one, and is not raised."""
    adapters = ", ".join(adapter_names())
    found = f"USB serial adapters: {adapters or 'none'}"
    if port is None:
        remedy = "name one with --port" if adapters else "plug the arm in and give its --port"
        findings = [Finding("ports", "warning", f"{found}. This checks the virtual arm; {remedy}")]
    else:
        findings = [Finding("ports", "ok", found)]
    ranges, role = None, "leader" if leader else "follower"
    try:
        ranges = load_calibration(calibration, role) if calibration else None
    except CalibrationError as error:
        findings.append(Finding("calibration", "problem", str(error)))
    try:
        line = open_port(port, ranges, None, model=model)
    except PortError as error:
        return [*findings, Finding("access", "problem", str(error))]
    with closing(line):
        opened = Finding("access", "ok", f"{line.name} opens, and no other program has locked it")
        findings += [opened, *examine(line, ranges)]
        return findings + _of_model(Bus(line), model)


def _of_model(bus: Bus, model: str | None) -> list[Finding]:
    """Whether the wheels are as a model that was named has them."""
    spec = spec_of(model)
    try:
        if spec.base:
            if any(map(is_turning, (tables := wheel_tables(bus, spec.base)).values())):
                return [Finding("wheels", "problem", "they are turning; run `so101 release`")]
            check_wheels(bus, spec.base, tables)
            return [Finding("wheels", "ok", "servos 7, 8 and 9 answer")]
        if model:
            check_no_wheels(bus, spec)
    except So101Error as error:
        return [Finding("wheels", "problem", str(error))]
    return []
