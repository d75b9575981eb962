"""`so101 doctor`: check the port, the servos and the calibration. It writes nothing."""

from collections.abc import Iterator
from contextlib import closing
from typing import Annotated

import typer

from so101.cli import options
from so101.session.opening import open_port
from so101.session.output import emit
from so101_description.errors import So101Error
from so101_hardware.feetech.serial_port import PortError, adapter_names
from so101_hardware.setup.calibration import CalibrationError, load_calibration
from so101_hardware.setup.doctor import Finding, examine, udev_rule


def command(
    port: options.PortOption = None,
    calibration: options.CalibrationOption = None,
    leader: options.LeaderOption = False,
    rule: Annotated[
        bool, typer.Option("--udev-rule", help="Print the udev rule, and check nothing.")
    ] = False,
    yes: options.YesOption = False,
    as_json: options.JsonOption = False,
) -> None:
    """Check an arm without moving it. Each finding comes with its remedy."""
    if rule:
        emit({"udev_rule": udev_rule()}, udev_rule().rstrip(), as_json)
        return
    findings = list(_findings(port, calibration, "leader" if leader else "follower"))
    problems = [finding for finding in findings if finding.level == "problem"]
    result = {"ok": not problems, "findings": [finding._asdict() for finding in findings]}
    if not (problems and as_json):
        lines = [f"{level:<8} {check:<12} {message}" for check, level, message in findings]
        emit(result, "\n".join(lines), as_json, virtual=port is None)
    if problems:
        more = f" (the first of {len(problems)} problems)" if len(problems) > 1 else ""
        raise So101Error(problems[0].message + more, result)


def _findings(port: str | None, calibration_name: str | None, role: str) -> Iterator[Finding]:
    adapters = ", ".join(adapter_names())
    found = f"USB serial adapters: {adapters or 'none'}"
    if port is None:
        remedy = "name one with --port" if adapters else "plug the arm in and give its --port"
        yield Finding("ports", "warning", f"{found}. This checks the virtual arm; {remedy}")
    else:
        yield Finding("ports", "ok", found)
    calibration = None
    try:
        calibration = load_calibration(calibration_name, role) if calibration_name else None
    except CalibrationError as error:
        yield Finding("calibration", "problem", str(error))
    try:
        line = open_port(port, calibration, None)
    except PortError as error:
        yield Finding("access", "problem", str(error))
        return
    with closing(line):
        yield Finding("access", "ok", f"{line.name} opens, and no other program has locked it")
        yield from examine(line, calibration)
