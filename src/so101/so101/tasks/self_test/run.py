"""The self-test from start to end: listen, move a little, park, and try one limp servo."""

from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, cast

from so101.session.opening import VIRTUAL, Session, open_port, open_session
from so101.session.output import say
from so101.session.saving import saving_if_stopped
from so101.tasks.restoring import port_of, restoring
from so101.tasks.self_test import wire
from so101.tasks.self_test.faint import FaintDrive
from so101.tasks.self_test.motion import RATE, Motions
from so101.tasks.self_test.report import Report, check_destination
from so101_description.clearance.scene import Scene
from so101_description.pair.seat import Seat
from so101_description.robot import SO101, WRIST_ROLL
from so101_description.servo.profile import LEROBOT_SETTINGS, Profile
from so101_description.servo.profile_file import load_profile
from so101_hardware.feetech.bus import Bus
from so101_hardware.setup.calibration import Calibration, load_calibration
from so101_hardware.setup.survey import Survey, is_simulated
from so101_hardware.setup.timing import time_bus

if TYPE_CHECKING:
    from so101_hardware.virtual import LockStepPort, VirtualArm


def self_test(
    port: "str | VirtualArm | None",
    out: str | Path,
    calibration: str | Path | Calibration | None = None,
    profile: str | Path | Profile | None = None,
    *,
    scene: Scene | None = None,
    ask: bool = False,
    model: str | None = None,
    seat: Seat | None = None,
) -> Report:
    """Test the firmware of the arm on a port that is not open, and write the report to `out`.

    The arm unfolds, moves by a few degrees and parks, and its settings are put back. A check that
    differs is no error. A test that is stopped writes what it has found, and raises.
    """
    check_destination(out := Path(out))
    if isinstance(calibration, str | Path):
        calibration = load_calibration(calibration)
    if isinstance(profile, str | Path):
        profile = load_profile(Path(profile))
    if port is None:
        say(VIRTUAL)
        port = cast("LockStepPort", open_port(None, calibration, profile, model=model)).arm
    report = _listen(port, calibration)

    def save_part() -> None:
        report.write(out)
        say(f"What was found before the stop is in {out}.")

    with saving_if_stopped(save_part), restoring(port, calibration):
        line = port if isinstance(port, str) else port_of(port)
        with open_session(
            *(line, calibration, profile, "direct", RATE),
            ask=ask,
            settings=LEROBOT_SETTINGS,
            scene=scene,
            model=model,
            seat=seat,
        ) as session:
            _drive(session, report)
    report.finished = True
    report.write(out)
    return report


def _listen(device: "str | VirtualArm", calibration: Calibration | None) -> Report:
    with closing(port_of(device)) as port:
        found = Survey(bus := Bus(port), calibration.id.tolist() if calibration else SO101.ids)
        found.check(calibration)
        report = Report(found, time_bus(bus, found), is_simulated(bus, found.ids[0]))
        report.done += wire.reading_checks(bus, found.ids, report.timing)
        report.done.append(wire.second_opening(device))
    return report


def _drive(session: Session, report: Report) -> None:
    session.checks_profile = False  # each goal is its target
    for check in Motions(session, report.found).checks():
        report.done.append(check)
    session.park()
    bus, ids = Bus(session.arm.port), report.found.ids
    middle = session.arm.calibration.zero_ticks[WRIST_ROLL]
    with session.interrupts.deferred():
        for check in FaintDrive(bus, ids[WRIST_ROLL], middle).checks():
            report.done.append(check)
            session.interrupts.check()
        report.done += [wire.return_delay(bus, ids[WRIST_ROLL]), wire.offset_wrap(bus, ids)]
