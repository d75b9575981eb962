"""The session of every trial and benchmark that drives a virtual arm in lock-step."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from so101.session.errors import StoppedError
from so101.session.loop import Session
from so101.session.opening import open_session
from so101_description.robot import SO101
from so101_description.servo.profile import Profile
from so101_hardware.virtual import LockStepPort, VirtualArm


@contextmanager
def virtual_session(
    arm: VirtualArm, profile: Profile | None = None, *, parks: bool = False, **options: Any
) -> Iterator[Session]:
    """`open_session` on `arm`, whose controller is told `profile` (None: the stock one).

    Unless it `parks`, the arm is released where it is, since nothing after the work is scored.

    Raises:
        StoppedError: the guard or the watchdog stopped the arm. That is a trial's result.
        KeyboardInterrupt: a signal did. That is no result, and ends the whole series.
    """
    session = None
    model = None if arm.profile.spec is SO101 else arm.profile.spec.model  # as an owner names it
    try:
        with open_session(
            LockStepPort(arm), arm.calibration, profile, model=model, **options
        ) as session:
            try:
                yield session
            finally:
                if not parks:
                    with session.interrupts.deferred():
                        session.arm.release()
    except StoppedError:
        if session is not None:
            session.interrupts.check()
        raise
