"""The steps that move the arm, from the gentlest on."""

from dataclasses import replace

from so101.cli.commands.identify import measure
from so101.cli.connection import Connection
from so101.cli.profile_edit import save_edited
from so101.session.output import say
from so101.tasks.move import move
from so101.tasks.self_test import self_test
from so101_hardware.setup.pairs import seat_of
from so101_hardware.setup.robots import Remembered


def try_firmware(robot: Remembered, asking: bool) -> Remembered:
    say("The arm unfolds, moves each joint by a few degrees, and parks. Clamp its base first.")
    arm = _connection(robot, asking, profiled=False)
    out = robot.self_test_file
    report = self_test(
        robot.port,
        out,
        arm.calibration,
        None,
        scene=arm.surroundings,
        ask=asking,
        model=arm.model,
        seat=arm.seat,
    )
    say(f"Checks: {report.summary}. A difference is news to us, not a fault of the arm.")
    say(f"Please attach {out} to an issue of this project. It holds no personal details.")
    return replace(robot, self_tested=True).saved()


def identify(robot: Remembered, seconds: float, asking: bool) -> Remembered:
    say(f"The arm moves briskly through its whole reach for up to {seconds:.0f} s. Stand clear.")
    arm = _connection(robot, asking, profiled=False)
    _, text, profile = measure(arm, robot.profile_file, duration=seconds)
    say(text.splitlines()[-1])
    save_edited(robot.profile_file, profile)
    return replace(robot, moved=False).measured()


def first_move(robot: Remembered, asking: bool) -> Remembered:
    say("The arm goes to its `ready` pose, and parks.")
    with _connection(robot, asking, profiled=True).open() as session:
        arrival = move(session, "ready")
    say(f"By its encoders, the tool came within {1000 * arrival.error:.1f} mm.")
    return replace(robot, moved=True).saved()


def _connection(robot: Remembered, asking: bool, profiled: bool) -> Connection:
    profile = robot.profile() if profiled else None
    arm = Connection(
        robot.port,
        str(robot.calibration_file),
        profile,
        robot.scene(),
        not asking,
        model=robot.model or None,
    )
    arm.seat = seat_of(robot.name)
    return arm
