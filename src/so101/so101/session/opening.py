"""From connecting to an arm to leaving it safe, whatever happens in between."""

import gc
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from so101.cli import tooling
from so101.session.errors import HeldError, StoppedError
from so101.session.loop import Run, Session
from so101.session.output import say
from so101.session.pacing import period_of
from so101_controllers.controller import Controller
from so101_controllers.laws import law_class
from so101_description.clearance.scene import Scene
from so101_description.errors import So101Error
from so101_description.servo.profile import Profile, ServoSettings
from so101_description.servo.profile_file import load_profile
from so101_hardware.arm import Arm
from so101_hardware.feetech.port import Port
from so101_hardware.feetech.serial_port import SerialPort
from so101_hardware.guard import GuardLimits, GuardState
from so101_hardware.setup.calibration import Calibration, load_calibration

if TYPE_CHECKING:
    from so101_hardware.virtual import World

__all__ = ["Run", "Session", "StoppedError", "open_port", "open_session"]

PAUSE_BEFORE_PARKING = 1.0  # [s] after Ctrl-C, for a second one
STILL_HOLDING = "The arm is still holding: support it, then run `so101 release`"


def open_port(
    name: str | None,
    calibration: Calibration | None,
    profile: Profile | None,
    world: "World | None" = None,
) -> Port:
    """The serial port `name`; without one, the default virtual arm in lock-step.

    That arm takes the calibration and the profile's supply voltage, and nothing else from them.
    """
    if name is not None:
        return SerialPort(name)
    from so101_hardware import virtual  # MuJoCo is slow to import

    true = virtual.default_profile()
    true = replace(true, voltage=profile.voltage) if profile else true
    return virtual.LockStepPort(virtual.VirtualArm(calibration, true, world=world))


@contextmanager
def open_session(
    port: str | Port | None = None,
    calibration: str | Path | Calibration | None = None,
    profile: str | Path | Profile | None = None,
    controller: str = "pd",
    rate: float = 100.0,
    *,
    ask: bool = False,
    gains: Mapping[str, float] | None = None,
    settings: ServoSettings | None = None,
    limits: GuardLimits | None = None,
    scene: Scene | None = None,
    world: "World | None" = None,
) -> Iterator[Session]:
    """Connect, and on the way out park the arm, or leave it holding and say why.

    `port` is a device, an open Port (closed at the end), or None for the virtual arm. With `ask`,
    a device's torque goes on only after a yes. `settings` default to the controller's own.
    `world` is what surrounds the virtual arm.

    Raises:
        StoppedError: on a signal, a fault, or an arm that could not park.
    """
    period, law = period_of(rate), law_class(controller)
    if isinstance(calibration, str | Path):
        calibration = load_calibration(str(calibration))
    if isinstance(profile, str | Path):
        profile = load_profile(Path(profile))
    with ExitStack() as stack:
        line = (
            open_port(port, calibration, profile, world) if isinstance(port, str | None) else port
        )
        stack.callback(line.close)
        arm = Arm(
            line, calibration, profile, settings or law.settings, limits or GuardLimits(), scene
        )
        stack.pop_all()
        stack.enter_context(arm)
        control = Controller(controller, arm.profile, arm.limits, period, gains, scene, line.now)
        session = Session(arm, control, scene, _confirm if ask and isinstance(port, str) else None)
        stack.enter_context(session.interrupts.installed())
        stack.callback(_close, session)  # while the signals are still ours
        gc.freeze()  # a full collection of all that was imported takes several periods
        stack.callback(gc.unfreeze)
        try:
            yield session
        except KeyboardInterrupt:
            cause = session.interrupts.first or "Ctrl-C"
            session.interrupts.first = cause
            raise StoppedError(
                f"stopped by {cause}. {_finish(session) or _unpowered(session)}"
            ) from None
        except (So101Error, OSError) as error:
            park = isinstance(error, HeldError) or not isinstance(error, StoppedError)
            if left := _finish(session, told=str(error), park=park):
                raise StoppedError(f"{error}. {left}", getattr(error, "result", None)) from error
            raise
        except BaseException:
            if arm.holding_torque:
                say(f"{STILL_HOLDING}.")
            raise
        if session.stay and arm.holding_torque:
            say(f"{STILL_HOLDING}.")
        elif left := _finish(session):
            raise StoppedError(f"the arm was not parked. {left}", session.result)
        elif session.interrupts.first:
            raise StoppedError(f"stopped by {session.interrupts.first}. {_unpowered(session)}")


def _confirm() -> None:
    if tooling.ask("The arm is about to move. Is its reach clear? [y/N]") not in ("y", "yes"):
        raise So101Error("nothing moved, because there was no yes; pass --yes to skip the question")


def _close(session: Session) -> None:
    with session.interrupts.deferred():
        session.arm.close()


def _unpowered(session: Session) -> str:
    """How the arm is left if this session does not power it. An earlier program may have."""
    return STILL_HOLDING if session.arm.found_holding and not session.run else "Torque is off"


def _finish(session: Session, told: str = "", park: bool = True) -> str:
    """Park and release. Returns "" if torque is off, or else how the arm was left and why."""
    arm = session.arm
    with session.interrupts.deferred():
        if arm.holding_torque and park and arm.state is not GuardState.FAULT:
            _park(session)
    if not arm.holding_torque and arm.state is not GuardState.FAULT:
        return ""
    why = "" if arm.reason in told else f"Cause: {arm.reason}. "
    return why + STILL_HOLDING if arm.holding_torque else why.removesuffix(". ")


def _park(session: Session) -> None:
    arm, interrupts, paused = session.arm, session.interrupts, False
    session.pacer.resume()
    if not interrupts.first:
        arm.read()
        arm.park()
    while arm.state is GuardState.PARKING or (
        interrupts.first and not paused and arm.holding_torque
    ):
        if interrupts.insisted:
            arm.hold("Ctrl-C was pressed again")
            return
        # SIGTERM does not cut a park short, but the first Ctrl-C always earns its pause.
        if not paused and (arm.state is not GuardState.PARKING or interrupts.first == "Ctrl-C"):
            paused = True
            _pause(session)
            arm.park()
            continue
        session.attend()


def _pause(session: Session) -> None:
    arm = session.arm
    arm.hold(f"stopped by {session.interrupts.first}")
    with suppress(OSError):  # the terminal may be what has gone
        say("Holding. The arm parks in a second; press Ctrl-C again to leave it holding.")
    until = arm.port.now() + PAUSE_BEFORE_PARKING
    while arm.port.now() < until and not session.interrupts.insisted:
        session.attend()
