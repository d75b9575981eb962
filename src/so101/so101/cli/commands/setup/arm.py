"""Getting to know the arm on a port, without moving it."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace

from so101.cli.commands.setup.calibration import calibrated, clear_false_turns
from so101.session.output import agrees, say
from so101.tasks.checkup import check_up
from so101_description.errors import So101Error
from so101_hardware.feetech.bus import Bus
from so101_hardware.feetech.serial_port import Adapter, SerialPort
from so101_hardware.setup.calibration import CalibrationError
from so101_hardware.setup.doctor import Finding
from so101_hardware.setup.robots import Remembered, RobotError
from so101_hardware.setup.survey import Survey, is_simulated

CALIBRATION_CHECKS = ("calibration", "ranges", "roll zero", "direction", "jaw")  # of the doctor's


def check_servos(port: str, asking: bool, model: str | None = None) -> tuple[Survey, bool]:
    """What `doctor` finds before there is a calibration. Returns the servos, and if simulated."""
    findings = [
        found for found in check_up(port, model=model) if found.check not in CALIBRATION_CHECKS
    ]
    _show(findings)
    risky = any(found[:2] == ("voltage", "warning") for found in findings)
    if risky and asking and not agrees("Does the supply suit the label on every servo?"):
        raise So101Error("unplug the supply, and use one that suits the servos")
    with closing(SerialPort(port)) as line:
        survey = Survey(bus := Bus(line))
        return survey, is_simulated(bus, survey.ids[0])


def settle_calibration(
    robot: Remembered,
    adapter: Adapter,
    servos: tuple[Survey, bool],
    given: str | None,
    anew: bool,
    asking: bool,
) -> Remembered:
    """Remember the arm on `adapter` as `robot`. For another arm than before, all is done again."""
    survey, simulated = servos
    if robot.calibration and simulated and not robot.simulated:
        raise RobotError(f"{robot.name} is a real arm; rehearse under another name")
    was = _is_held(robot, survey)
    if was is False and not (given or anew):
        changed = f"The arm on {adapter.port} does not hold {robot.name}'s calibration."
        if not (asking and agrees(f"{changed} Is it {robot.name} all the same?")):
            raise RobotError(
                f"{changed} If it is another arm, give another name. If it was calibrated since, "
                "give that --calibration"
            )
    if not was or simulated != robot.simulated:
        robot = replace(robot, self_tested=False, moved=False)
    if simulated != robot.simulated:
        robot = replace(robot, measured_with="another arm")
    robot = replace(
        robot,
        port=adapter.port,
        usb_model=adapter.model,
        usb_serial=adapter.serial,
        simulated=simulated,
    )
    if not robot.calibration:
        robot.saved()  # so that a calibration that is cut short resumes on this port
    robot = calibrated(robot, survey, given, anew, asking).saved()
    clear_false_turns(robot, asking)
    findings = check_up(robot.port, robot.calibration_file)
    _show([found for found in findings if found.check in CALIBRATION_CHECKS])
    return robot


def _is_held(robot: Remembered, survey: Survey) -> bool | None:
    """Whether the servos hold the robot's calibration; None if it has none that can be read."""
    try:
        return survey.calibration_problem(robot.load_calibration()) is None
    except (RobotError, CalibrationError):
        return None


def _show(findings: Sequence[Finding]) -> None:
    for check, level, message in findings:
        if level != "ok":
            say(f"{level}: {check}: {message}")
    if problems := [found.message for found in findings if found.level == "problem"]:
        raise So101Error(problems[0])
    if passed := [found.check for found in findings if found.level == "ok"]:
        say(f"In order: {', '.join(passed)}.")
