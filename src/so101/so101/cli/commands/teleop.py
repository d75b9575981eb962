"""`so101 teleop`: make the follower copy a leader arm."""

import math
import time
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from so101.cli import options
from so101.session.loop import Session
from so101.session.opening import StoppedError, open_session
from so101.session.output import emit, say
from so101.session.saving import recorded
from so101.tasks.scoring import score
from so101.tasks.stream import DelayOption, follow_stream
from so101.tasks.teleop import Leader, Teleoperation
from so101_controllers.targets.streams import check_delay
from so101_description.clearance.scene_file import load_scene
from so101_description.errors import So101Error
from so101_description.robot import Vector
from so101_estimation.estimator.estimate import Estimate
from so101_estimation.logs import check_writable
from so101_hardware.guard import GuardState
from so101_hardware.setup.calibration import load_calibration


def command(
    leader_port: Annotated[str, typer.Option(help="The leader's serial port.")],
    leader_calibration: Annotated[
        str | None, typer.Option(help="Its LeRobot calibration file or id. Absent: the servos'.")
    ] = None,
    delay: DelayOption = 0.0,
    duration: Annotated[float, typer.Option(help="Park after this many seconds.")] = math.inf,
    scene: Annotated[Path | None, typer.Option(help="Stop short of its obstacles.")] = None,
    watchdog: Annotated[bool, typer.Option(help="Stop when the follower meets something.")] = True,
    record: Annotated[Path | None, typer.Option(help="Write the run to this log CSV.")] = None,
    controller: options.ControllerOption = "pd",
    rate: options.RateOption = 100.0,
    port: options.PortOption = None,
    calibration: options.CalibrationOption = None,
    profile: options.ProfileOption = None,
    yes: options.YesOption = False,
    as_json: options.JsonOption = False,
) -> None:
    """Follow a leader arm until Ctrl-C, and park. While the leader is lost, the follower holds."""
    check_delay(delay)
    if not duration > 0.0:
        raise So101Error(f"--duration is {duration:g}; give a number of seconds above 0")
    if port is not None and Path(port).resolve() == Path(leader_port).resolve():
        raise So101Error("--port and --leader-port are one port; give each arm its own")
    if record is not None:
        check_writable(record)
        if record.resolve() in {Path(file).resolve() for file in (scene, profile) if file}:
            raise So101Error(f"--record would overwrite the input {record}; give another file")
    world = load_scene(scene) if scene else None
    ranges = load_calibration(leader_calibration, "leader") if leader_calibration else None
    session, result = None, _Result()
    connect = open_session(port, calibration, profile, controller, rate, ask=not yes, scene=world)
    try:
        with Leader(leader_port, ranges).reading() as leader, recorded(connect, record) as session:
            session.watchdog = session.watchdog if watchdog else None
            feed = Teleoperation(lambda: (leader.latest, leader.now()), session.arm.limits, say)
            result.watch(session, feed)
            if port is None:
                _keep_to_the_wall_clock(session)
            follow_stream(session, feed, delay, duration, record=record is not None)
    except StoppedError as error:
        # Ctrl-C is the usual end, and no failure if the arm then parks.
        if not (session and session.interrupts.first and session.arm.state is GuardState.OFF):
            raise StoppedError(str(error), result.as_dict()) from None
    summary = result.as_dict()
    text = "The follower never reached the leader"
    if "rms_mrad" in summary:
        text = "Followed for {followed_s:.0f} s, {rms_mrad:.1f} mrad RMS off".format_map(summary)
    emit(summary, f"{text}. Torque is off", as_json)


class _Result:
    """The follower's readings against the leader's, since it first caught up."""

    def __init__(self) -> None:
        self._squares, self._worst, self._cycles = 0.0, 0.0, 0
        self._watched: tuple[Session, Teleoperation] | None = None

    def watch(self, session: Session, feed: Teleoperation) -> None:
        def add(estimate: Estimate, wanted: Vector, now: float) -> None:
            if feed.engaged_at is not None:
                leader = np.clip(feed.position, *session.arm.limits)
                rms, worst = score(estimate.reading.position[None], leader[None])
                self._squares, self._worst = self._squares + rms**2, max(self._worst, worst)
                self._cycles += 1

        self._watched = session, feed
        session.observers.append(add)

    def as_dict(self) -> dict[str, object]:
        if self._watched is None or (run := self._watched[0].run) is None:
            return {}
        session, feed = self._watched
        result: dict[str, object] = {
            "engaged_after_s": feed.engaged_at,
            "followed_s": self._cycles * session.pacer.period,
            "leader_losses": feed.losses,
            "cycles": run.cycles,
            "overruns": run.overruns,
        }
        if self._cycles:
            result |= {"rms_mrad": math.sqrt(self._squares / self._cycles), "max_mrad": self._worst}
        return result


def _keep_to_the_wall_clock(session: Session) -> None:
    """The virtual follower runs in lock-step, but a leader does not."""
    offset = None

    def wait(estimate: Estimate, wanted: Vector, now: float) -> None:
        nonlocal offset
        offset = time.monotonic() - now if offset is None else offset
        time.sleep(max(offset + now - time.monotonic(), 0.0))

    session.observers.append(wait)
