"""A leader arm as the source of a follower's stream."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np

from so101.session.errors import CancelledError
from so101.session.loop import Session
from so101.session.output import say
from so101.tasks.laws import observing
from so101.tasks.leader import Leader, LeaderSample
from so101.tasks.results import Teleoperated
from so101.tasks.scoring import score
from so101.tasks.stream import follow_stream
from so101_controllers.laws.touch.reflection import Reflection, check_share
from so101_controllers.targets.streams import Stream, check_delay
from so101_description.errors import So101Error
from so101_description.released import forward
from so101_description.robot import GRIPPER, JOINT_NAMES, JointLimits, Vector
from so101_description.servo.profile import Profile
from so101_description.servo.profile_file import load_profile
from so101_estimation.estimator.estimate import Estimate
from so101_hardware.feetech.port import Port
from so101_hardware.setup.calibration import Calibration, load_calibration

PRESSING = 8.0  # [N] the most that a follower presses with while its leader pushes back
LOST_AFTER = 0.3  # [s] without a whole reading, before the user is told


def teleoperate(
    session: Session,
    leader_port: str | Port,
    leader_calibration: str | Path | Calibration | None = None,
    delay: float = 0.0,
    duration: float = math.inf,
    record: bool = False,
    floating: bool = False,
    feedback: float = 0.0,
    leader_profile: str | Path | Profile | None = None,
) -> Teleoperated:
    """Follow a leader arm for `duration` [s], or until cancelled. While it is lost, hold.

    A `floating` leader carries its own weight. With `feedback` it also pushes back with that share
    of the follower's contact and grip force, and the follower may then touch things.

    A signal is the usual end, so the result is also left in `session.result`.
    """
    check_delay(delay)
    check_share(feedback)
    floating = floating or feedback > 0.0
    if leader_profile is not None and not floating:
        raise So101Error("a leader's profile serves only to float it; add --float or --feedback")
    if isinstance(leader_profile, str | Path):
        leader_profile = load_profile(leader_profile)
    if not duration > 0.0:
        raise So101Error(f"the duration is {duration:g}; give a number of seconds above 0")
    if isinstance(leader_calibration, str | Path):
        leader_calibration = load_calibration(leader_calibration, "leader")
    period = session.pacer.period
    leader = Leader(leader_port, leader_calibration, period, floating, leader_profile)
    with leader.reading(session.engage), observing(session, leader.keep_step):
        feed = Teleoperation(lambda: (leader.latest, leader.now()), session.arm.limits, say)
        tally = _Tally(session, feed, paced=session.virtual and isinstance(leader_port, str))
        try:
            with (
                observing(session, tally.add),
                _pushing_back(session, leader, feed, feedback),
                suppress(CancelledError),
            ):
                follow_stream(session, feed, delay, duration, record=record)
        finally:
            result = tally.result()
            shown = result._asdict().items()
            session.result = {k: v for k, v in shown if v is not None or not k.endswith("_mrad")}
    return result


class Teleoperation:
    """The feed of a follower's stream. `tell` hears when the leader is lost, back or caught."""

    def __init__(
        self,
        latest: Callable[[], tuple[LeaderSample | None, float]],
        limits: JointLimits,
        tell: Callable[[str], None],
    ) -> None:
        """`latest` gives the leader's newest sample, and the time now on the leader's clock."""
        self._latest, self._limits, self._tell = latest, limits, tell
        self._pushed: LeaderSample | None = None
        self._status = ""
        self.position = np.full(len(JOINT_NAMES), np.nan)  # [rad] the leader's, for the follower
        self.engaged_at: float | None = None  # [s] when the follower first caught up
        self.losses = 0

    def __call__(self, stream: Stream, now: float) -> None:
        sample, leader_now = self._latest()
        if sample is None:
            return
        if leader_now - sample.time > LOST_AFTER:
            self.losses += self._change(
                "The leader is lost, and the follower holds. Check its cables."
            )
            return
        if sample is not self._pushed:
            self._pushed, (lower, upper) = sample, self._limits
            self.position = sample.position.copy()
            self.position[GRIPPER] = (lower + sample.position * (upper - lower))[GRIPPER]
            stream.push(now, self.position, stamp=now - (leader_now - sample.time))
        if not stream.caught_up:
            self._change("Moving slowly to the leader's pose.")
        elif (
            self._change("Following the leader. Ctrl-C parks the arm.") and self.engaged_at is None
        ):
            self.engaged_at = now

    def _change(self, status: str) -> bool:
        changed, self._status = status != self._status, status
        if changed:
            self._tell(status)
        return changed


@contextmanager
def _pushing_back(
    session: Session, leader: Leader, feed: Teleoperation, share: float
) -> Iterator[None]:
    """From when the follower has caught up. Contact is then meant, within a force."""
    reflection, guard = Reflection(share, session.pacer.period), session.arm.guard
    before = guard.force_budget

    def push(estimate: Estimate, wanted: Vector, now: float) -> None:
        if share and leader.floating and feed.engaged_at is not None:
            leader.floating.push(reflection.torque(estimate, feed.position))
            if (guard.force_budget or math.inf) > PRESSING:
                guard.set_contact(PRESSING)

    try:
        with observing(session, push):
            yield
    finally:
        if share:
            guard.set_contact(before)


class _Tally:
    """Scores each cycle. If `paced`, it keeps a virtual follower to the clock of a real leader."""

    def __init__(self, session: Session, feed: Teleoperation, paced: bool) -> None:
        self._paced = paced
        self._session, self._feed, self._earlier = session, feed, session.run
        self._squares, self._worst, self._cycles = 0.0, 0.0, 0
        self._began: float | None = None

    def add(self, estimate: Estimate, wanted: Vector, now: float) -> None:
        if self._paced:
            self._began = self._began or time.perf_counter() - now
            time.sleep(max(self._began + now - time.perf_counter(), 0.0))
        if self._feed.engaged_at is not None:
            leader = np.clip(self._feed.position, *self._session.arm.limits)
            rms, worst = score(estimate.reading.position[None], leader[None])
            self._squares, self._worst = self._squares + rms**2, max(self._worst, worst)
            self._cycles += 1

    def result(self) -> Teleoperated:
        feed, run, scored = self._feed, self._session.run, self._cycles
        counts = (run.cycles, run.overruns) if run and run is not self._earlier else (0, 0)
        errors = (math.sqrt(self._squares / scored), self._worst) if scored else (None, None)
        followed = scored * self._session.pacer.period
        return Teleoperated(feed.engaged_at, followed, feed.losses, *counts, *errors)


__getattr__ = forward(__name__)
