"""Opening a session: the port, the arm, its controller, and the ending that it is owed."""

import gc
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from so101.session.ending import ending
from so101.session.errors import StoppedError
from so101.session.feed import offered
from so101.session.loop import Run, Session
from so101.session.output import agrees, progress, say
from so101.session.pacing import period_of
from so101.session.rate import Rate, rate_for, time_cycle
from so101_controllers.controller import Controller
from so101_controllers.laws import check_like, law_class
from so101_description.clearance.chassis import usual_scene
from so101_description.clearance.scene import Scene
from so101_description.errors import So101Error
from so101_description.pair.seat import Seat
from so101_description.robot import spec_of
from so101_description.servo.profile import Profile, ServoSettings
from so101_description.servo.profile_file import load_profile
from so101_hardware.arm import Arm
from so101_hardware.feetech.port import Port
from so101_hardware.feetech.serial_port import SerialPort
from so101_hardware.guard import GuardLimits
from so101_hardware.setup.calibration import Calibration, load_calibration
from so101_hardware.setup.robots import measured_robot_with

if TYPE_CHECKING:
    from so101_hardware.virtual import World

__all__ = ["Run", "Session", "StoppedError", "open_port", "open_session"]

VIRTUAL = "No port was given, so this is the virtual arm. No real arm is touched."


def open_port(
    name: str | None,
    calibration: Calibration | None,
    profile: Profile | None,
    world: "World | None" = None,
    real_time: bool = False,
    model: str | None = None,
) -> Port:
    """The serial port `name`; without one, a virtual arm in lock-step, or in `real_time`.

    That arm is built to match the calibration. A fitted profile shapes it, so that an owner
    rehearses on their own arm, with errors that are too small. Otherwise it is the typical arm.
    """
    if name is not None:
        return SerialPort(name)
    from so101_hardware.virtual import LockStepPort, rehearsal_arm  # MuJoCo is slow to import
    from so101_hardware.virtual.arms import SHAPED, shapes_arm
    from so101_hardware.virtual.ports import PacedPort

    if shapes_arm(profile):
        say(SHAPED)
    arm = rehearsal_arm(calibration, profile, world=world, model=model)
    return PacedPort(arm) if real_time else LockStepPort(arm)


@contextmanager
def open_session(
    port: str | Port | None = None,
    calibration: str | Path | Calibration | None = None,
    profile: str | Path | Profile | None = None,
    controller: str = "pd",
    rate: Rate = 100.0,
    *,
    ask: bool = False,
    gains: Mapping[str, float] | None = None,
    settings: ServoSettings | None = None,
    limits: GuardLimits | None = None,
    scene: Scene | None = None,
    world: "World | None" = None,
    real_time: bool = False,
    like: str | Path | Profile | None = None,
    model: str | None = None,
    seat: Seat | None = None,
) -> Iterator[Session]:
    """Connect, and on the way out park the arm, or leave it holding and say why.

    `port` is a device, an open Port (closed at the end), or None for the virtual arm. With `ask`,
    a device's torque goes on only after a yes. `settings` default to the controller's own.
    `world` is what surrounds the virtual arm, if that is not the `scene`. A `rate` of "auto" is the
    highest that the bus and the computer are measured to manage, up to 400 Hz. With `real_time`,
    the virtual arm keeps to the wall clock. `like` is the arm that `mimic` moves like. `model` is
    the kind of robot, if not the profile's. A `seat` makes it one of a pair.

    Raises:
        StoppedError: on a signal, a fault, or an arm that could not park.
    """
    period, law = period_of(100.0 if rate == "auto" else rate), law_class(controller)
    check_like(like, [controller])
    if isinstance(calibration, str | Path):
        calibration = load_calibration(str(calibration))
    if isinstance(profile, str | Path):
        profile = load_profile(Path(profile))
    profile = profile and profile.as_model(model)
    if port is None:
        say(VIRTUAL)
        world = world or _world_of(scene)
    scene = scene or usual_scene(profile.spec if profile else spec_of(model))

    with ExitStack() as stack:
        if isinstance(line := port, str | None):
            line = open_port(line, calibration, profile, world, real_time, model)
        stack.callback(line.close)
        arm = Arm(
            line,
            calibration,
            profile,
            settings or law.settings,
            limits or GuardLimits(),
            scene,
            model,
            seat,
        )
        stack.pop_all()
        stack.enter_context(arm)
        if profile is None and controller != "direct" and isinstance(port, str):
            _mention_profile(arm.calibration)
        twin = None
        if like:
            from so101_controllers.laws.mimic.likeness import twin_of  # slow to import

            twin = twin_of(like, arm.calibration.limits, progress)
        build = partial(Controller, controller, arm.profile, arm.limits, twin=twin)
        if rate == "auto":
            took = time_cycle(arm, build(period, gains, scene, line.now))
            period = period_of(rate_for(took))
            say(f"A cycle takes {1000 * took:.1f} ms, so the loop runs at {1 / period:.0f} Hz.")
        control = build(period, gains, scene, line.now)
        session = Session(arm, control, scene, _confirm if ask and isinstance(port, str) else None)
        stack.enter_context(session.interrupts.installed())
        stack.callback(arm.close)  # while the signals are still ours
        if not session.virtual:  # a full collection of all that was imported takes several periods
            gc.freeze()
            stack.callback(gc.unfreeze)
        if real_time or (isinstance(port, str) and not session.virtual):
            session.simulated = session.virtual or arm.is_simulated()
            stack.enter_context(offered(session))
        with ending(session):
            yield session


def _mention_profile(calibration: Calibration) -> None:
    if robot := measured_robot_with(calibration):
        say(
            f"warning: this arm is remembered as {robot.name}, whose profile is not being used; "
            f"give --robot {robot.name}, or in Python robot={robot.name!r}"
        )


def _world_of(scene: Scene | None) -> "World | None":
    from so101_hardware.virtual import World

    return World(scene.table_height, obstacles=scene.obstacles) if scene else None


def _confirm(question: str = "The arm is about to move. Is its reach clear?") -> None:
    if not agrees(question):
        raise So101Error("nothing moved, because there was no yes; pass --yes to skip the question")
