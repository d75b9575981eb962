"""The one way in which work ends. Every front leaves its session through `ending`.

1. A stop outranks work: the arm holds before anything is said, planned or saved.
2. Every motion is checked alike: the park passes the scene, the watchdog and the force limit.
3. A hold moves nothing: `so101_hardware.guard.holding` never reads the profile.
4. State is observed: how the arm is left is asked of the servos, last of all.
5. The first error is the one reported, with how the arm was left.
6. Without a port the arm is virtual, and whatever is said of it says so.

After a fault or a contact, with an object in the jaw, when the program itself has failed, or when
the system is about to end it, the arm holds and does not park.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from so101.session.errors import FaultError, HeldError, StoppedError
from so101.session.loop import Session
from so101.session.output import say
from so101.session.saving import SavingError
from so101_description.errors import So101Error
from so101_description.robot import is_folded
from so101_description.servo.profile import ProfileError
from so101_hardware.ending import condition_of, wind_down
from so101_hardware.guard import GuardState

NO_TIME = "the system left the program too little time"


@contextmanager
def ending(session: Session) -> Iterator[None]:
    """Around the work.

    Raises:
        StoppedError: on a signal, a fault, or an arm that is not left as was meant.
    """
    interrupts = session.interrupts
    try:
        yield
        interrupts.defer_from_now()
    except BaseException as error:
        interrupts.defer_from_now()
        if isinstance(error, KeyboardInterrupt):
            interrupts.request("Ctrl-C")
        _end(session, error)
        raise
    _end(session, None)


def _end(session: Session, error: BaseException | None) -> None:
    """Leave the arm safe. Returns only if `error`, or else nothing, is the whole story."""
    arm, interrupts = session.arm, session.interrupts
    if arm.base and not arm.holding_torque:  # or else that waits until the arm is safe
        arm.base.release()
    is_well = arm.state is not GuardState.FAULT and not (arm.base and arm.base.doubt)
    if is_well and not (arm.holding_torque or interrupts.first):
        if arm.found_holding and error is None and not (found := condition_of(arm)).limp:
            say(f"{found.text}.")  # as an earlier program left it
        return
    faulted = arm.reason if arm.state is GuardState.FAULT else ""  # before any error at hand
    arm.hold("the work has ended")
    parks = not interrupts.no_time and _may_park(session, error)
    if parks:
        session.pacer.resume()
        signals = (lambda: interrupts.first), (lambda: interrupts.insisted)
        wind_down(arm, session.attend, session.start_parking, say, *signals)
    else:
        session.jaw.relax()
    unparked = arm.reason if parks and arm.holding_torque else ""
    unparked = NO_TIME if unparked and interrupts.no_time else unparked
    condition = condition_of(arm)
    fault = arm.reason if arm.state is GuardState.FAULT else ""
    trouble = fault or unparked or (arm.guard.unwell if arm.holding_torque else "")
    left = condition.text + " (on the virtual arm)" * session.virtual

    if isinstance(error, So101Error | OSError):
        cause = str(error)
        if condition.limp and not (trouble or isinstance(error, StoppedError)):
            return
    elif isinstance(error, KeyboardInterrupt) or (error is None and interrupts.first):
        cause = f"stopped by {interrupts.first}"
    elif error is not None:  # a bug, whose own traceback is the first error
        return say(". ".join(filter(None, (trouble, left))) + ".")
    elif trouble or not (condition.limp if parks else condition.holding):
        cause = "the arm was not parked" if parks else "the work is done, but the arm is not well"
    else:
        return None if parks else say(f"{left}. With `--park`, it folds first.")

    if faulted and error is not None and faulted not in cause:
        cause = f"{faulted}. Then: {cause}"
    elif trouble not in cause:
        link = "Cause" if error is None else "It was not parked" if parks else "Also"
        cause = f"{cause}. {link}: {trouble}"
    kind = type(error) if isinstance(error, StoppedError) else StoppedError
    kind = type(session.stopped()) if fault and not issubclass(kind, FaultError) else kind
    result = {**(getattr(error, "result", None) or session.result)}
    result |= {"unparked": True} if parks and not condition.limp else {}
    raise kind(f"{cause}. {left}", result) from (error if isinstance(error, Exception) else None)


def _may_park(session: Session, error: BaseException | None) -> bool:
    if isinstance(error, ProfileError):  # the watchdog would be judging by that profile
        return session.arm.holding_torque and is_folded(session.arm.read().position)
    if isinstance(error, StoppedError):
        return isinstance(error, HeldError)
    if error is None or isinstance(error, SavingError):
        return not session.stay
    return isinstance(error, KeyboardInterrupt | So101Error | OSError)
