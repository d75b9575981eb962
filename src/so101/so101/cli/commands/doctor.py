"""`so101 doctor`: check the port, the servos and the calibration. It writes nothing."""

from typing import Annotated

import typer

from so101.cli import options
from so101.cli.remembered import NO_ARM
from so101.session.output import emit
from so101.tasks.checkup import check_up
from so101_description.errors import So101Error
from so101_hardware.setup.doctor import udev_rule


def command(
    port: options.PortOption = None,
    calibration: options.CalibrationOption = None,
    leader: options.LeaderOption = False,
    rule: Annotated[
        bool, typer.Option("--udev-rule", help="Print the udev rule, and check nothing."), NO_ARM
    ] = False,
    yes: options.YesOption = False,
    as_json: options.JsonOption = False,
    model: options.ModelOption = None,
) -> None:
    """Check an arm without moving it. Each finding comes with its remedy."""
    if rule:
        emit({"udev_rule": udev_rule()}, udev_rule().rstrip(), as_json)
        return
    findings = check_up(port, calibration, leader, model)
    problems = [finding for finding in findings if finding.level == "problem"]
    result = {"ok": not problems, "findings": [finding._asdict() for finding in findings]}
    if not (problems and as_json):
        lines = [f"{level:<8} {check:<12} {message}" for check, level, message in findings]
        emit(result, "\n".join(lines), as_json, virtual=port is None)
    if problems:
        more = f" (the first of {len(problems)} problems)" if len(problems) > 1 else ""
        raise So101Error(problems[0].message + more, result)
