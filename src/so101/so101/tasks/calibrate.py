"""Setting a new arm up: each servo's id, and each joint's range."""

from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from so101.session.interrupts import undisturbed
from so101.session.output import say
from so101_description.errors import So101Error
from so101_description.files import FileKind, check_output
from so101_description.robot import JOINT_NAMES, SO101, WRIST_ROLL
from so101_hardware.cycle import Cycle
from so101_hardware.feetech.bus import Bus
from so101_hardware.feetech.port import Port
from so101_hardware.feetech.serial_port import SerialPort
from so101_hardware.setup.calibration import Calibration, calibration_path, load_calibration
from so101_hardware.setup.commissioning import (
    Sweep,
    assign_id,
    commit_calibration,
    find_lone_servo,
    require_limp,
)
from so101_hardware.setup.survey import Survey, joint_names

PERIOD, SHOW_EVERY = 0.01, 10  # [s]; cycles
PAUSE = 4.0  # [s] of no further travel that ends a sweep, once the ranges look complete
PATIENCE = 30.0  # [s] of no further travel that ends it anyway
PAUSE_TICKS = 10


def set_up_motor(port: str, joint: str) -> None:
    """Store the id of `joint`, and 1 Mbaud, in the one servo that is connected to the board."""
    new_id = id_of(joint)
    with closing(SerialPort(port)) as line:
        old_id, _ = find_lone_servo(bus := Bus(line))
        with undisturbed():
            assign_id(bus, old_id, new_id)


def calibrate(
    port: str, calibration: str | Path, leader: bool = False, adopt: bool = False
) -> Calibration:
    """Record each joint's range while you move the limp arm, and store it in servos and file.

    Start with every joint near the middle of its range, move each to both stops, and hold still.
    `calibration` is a file or a LeRobot id. `adopt` stores that file in the servos instead.
    """
    path = calibration_path(str(calibration), "leader" if leader else "follower")
    adopted = load_calibration(path) if adopt else None
    if not adopted:
        check_destination(path, str(calibration))
    with closing(SerialPort(port)) as line:
        old = limp_calibration(bus := Bus(line), adopted)
        new = adopted or sweep_ranges(line, old)
        with undisturbed():
            commit_calibration(bus, new, None if adopted else path)
    return new


def id_of(joint: str) -> int:
    if joint not in JOINT_NAMES:
        raise So101Error(f"there is no joint {joint!r}; choose from {', '.join(JOINT_NAMES)}")
    return SO101.ids[JOINT_NAMES.index(joint)]


def check_destination(path: Path, given: str) -> None:
    if path != Path(given).expanduser():  # LeRobot's folder, which may be new
        path.parent.mkdir(parents=True, exist_ok=True)
    check_output(path, FileKind.CALIBRATION)


def limp_calibration(bus: Bus, adopted: Calibration | None) -> Calibration:
    """What the servos hold now, once they are known to be well and without torque."""
    survey = Survey(bus, adopted.id.tolist() if adopted else SO101.ids)
    survey.check()
    require_limp(survey)
    return survey.raw_calibration()


def sweep_ranges(
    line: Port,
    old: Calibration,
    finished: Callable[[], bool] | None = None,
    on_travel: Callable[[Sweep], None] = lambda _: None,
) -> Calibration:
    """Watch the joints until `finished`, or else until they have been still for a while."""
    cycle = Cycle(line, old)
    sweep = Sweep(old, cycle.read_all().position)
    finished = finished or _pause_detector(line, sweep)
    while not finished():
        for _ in range(SHOW_EVERY):
            line.sleep_until(line.now() + PERIOD)
            sweep.add(cycle.read().position)
            if cycle.silent:
                raise So101Error(
                    f"{joint_names(cycle.silent)} stopped answering, so nothing was written; "
                    "check the cables, and calibrate again"
                )
        on_travel(sweep)
    new = sweep.calibration()
    if short := [j for j, done in enumerate(sweep.complete) if not done and j != WRIST_ROLL]:
        say(
            f"warning: {joint_names(short)} travelled less than on other arms. A joint's zero is "
            "the middle of its range, so calibrate again if it did not reach both stops."
        )
    if new.roll_is_unswept:
        say("wrist_roll did not go from stop to stop, so its zero is the pose in which it began.")
    return new


def _pause_detector(line: Port, sweep: Sweep) -> Callable[[], bool]:
    span, since = sweep.span, line.now()

    def paused() -> bool:
        nonlocal span, since
        if (sweep.span - span).max() > PAUSE_TICKS:
            span, since = sweep.span, line.now()
        return line.now() - since > (PAUSE if all(sweep.complete) else PATIENCE)

    return paused
