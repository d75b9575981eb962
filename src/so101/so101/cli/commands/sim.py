"""`so101 sim`: serve the virtual arm in real time on a port of its own."""

import gc
import math
import os
import re
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
import typer

from so101.cli import options
from so101.cli.destinations import DEGREES, angle, angle_deg, read_pose, words_of
from so101.cli.options import CalibrationOption, JsonOption
from so101.cli.recordings import Reading
from so101.cli.signatures import Earlier
from so101.session.output import emit, say
from so101_description import system
from so101_description.errors import So101Error
from so101_description.files import FileKind, check_output
from so101_description.robot import ARM, JOINT_COUNT, named_pose

if TYPE_CHECKING:
    from so101_hardware.virtual import VirtualArm, World

LEADERS = ("nominal", "random", "typical", "lifelike")  # whose servos a leader may have
SIGNAL_CHECK = 0.1  # [s] a signal does not end a wait on every system


def _arm(text: str, *names: str) -> Any:
    return typer.Option(*names, help=text, rich_help_panel="Arm")


def _degrees(text: str) -> Any:
    return typer.Option(help=text, rich_help_panel="Arm", parser=angle_deg, metavar="DEGREES")


def _scene(text: str, *names: str) -> Any:
    return typer.Option(*names, help=text, rich_help_panel="Scene")


def _fault(text: str, *names: str) -> Any:
    return typer.Option(*names, help=text, rich_help_panel="Faults")


def command(
    reading: Reading,
    calibration: CalibrationOption = None,
    profile: Annotated[Path | None, _arm("The arm's true parameters.")] = None,
    arm: Annotated[
        str | None,
        _arm(
            "Like recorded arms: typical, loose, sticky, strong, drained, warm, laden, or lifelike "
            "(by --seed). With slower servos: nominal, worn, stiff, weak, hot, loaded, flexible, "
            "or random (by --seed). Absent: typical, or the arm of --profile."
        ),
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="Seed of all that is random.")] = 0,
    start: Annotated[
        str | None, _arm("The first pose: a name, or angles as 0,0,0.5,60deg,0. Absent: folded.")
    ] = None,
    payload: Annotated[float | None, _arm("The mass at the tool, in kg.")] = None,
    backlash_deg: Annotated[
        float | None, _degrees("Play between each encoder and its link.")
    ] = None,
    gear_play_deg: Annotated[float, _degrees("Play between each rotor and its encoder.")] = 0.0,
    flex_hz: Annotated[float | None, _arm("Frequency of the mount's flexible mode, in Hz.")] = None,
    zero_error_deg: Annotated[float, _degrees("Give the zeros random errors up to this.")] = 0.0,
    uncalibrated: Annotated[bool, _arm("Leave the factory's offsets.", "--uncalibrated")] = False,
    hand: Annotated[
        bool, _arm("Add a hand that does what `so101 calibrate` asks.", "--hand")
    ] = False,
    leader_path: Annotated[
        Path | None, _arm("Be a leader that a hand moves along this CSV."), Earlier("--leader")
    ] = None,
    firmware: Annotated[
        list[str] | None,
        _arm(
            "A doubtful point of the servos' firmware: recreated (the other reading of all of "
            "them), a switch such as overload_latches or load_sign=-1, or a power-up value such "
            "as phase=28. Repeatable."
        ),
    ] = None,
    scene: Annotated[Path | None, _scene("A scene file: a table and obstacles.")] = None,
    virtual_table: Annotated[
        float | None,
        _scene("A table's height, in metres. Absent: the scene's, or none."),
        Earlier("--table"),
    ] = None,
    virtual_stiffness: Annotated[
        float | None,
        _scene("Its stiffness, in N/m. Absent: a hard table."),
        Earlier("--table-stiffness"),
    ] = None,
    virtual_tilt_deg: Annotated[
        tuple[float, float], _scene("The degrees by which it rises along x and along y.")
    ] = (0.0, 0.0),
    pen: Annotated[
        float, _scene("Add a pen that sticks out of the fingers so far, in metres.")
    ] = 0.0,
    cube: Annotated[list[str] | None, _scene("X,Y in metres of a 50 g cube. Repeatable.")] = None,
    self_contact: Annotated[bool, _scene("Let the links collide.", "--self-contact")] = False,
    wheel_error: Annotated[
        float,
        _arm("On wheels: the share by which a radius may be off. The track's is 4 times that."),
    ] = 0.005,
    slip: Annotated[float, _arm("On wheels: the standard deviation of their slip.")] = 0.005,
    lost: Annotated[float, _fault("Chance, 0 to 1, that a reply is lost.")] = 0.0,
    corrupt: Annotated[float, _fault("Chance that a reply is damaged.")] = 0.0,
    late: Annotated[float, _fault("Chance that a reply comes 20 ms late.")] = 0.0,
    usb_latency_ms: Annotated[float, _fault("Delay of every answer, in ms; FTDI's is 16.")] = 0.0,
    voltage: Annotated[float | None, _fault("The supply in volts, if not the servos' own.")] = None,
    heating: Annotated[bool, _fault("Let current warm the servos.", "--heating")] = False,
    fault: Annotated[
        list[str] | None,
        _fault(
            "silent:JOINT, reboot, brown-out=SECONDS, unplug, voltage=VOLTS, heat=CELSIUS, "
            "overload:JOINT, obstacle:JOINT=ANGLE, firmware:JOINT=MINOR or "
            "push=FX,FY,FZ,SECONDS. Append @SECONDS to time it from torque-on. Repeatable."
        ),
    ] = None,
    truth: Annotated[Path | None, typer.Option(help="Write the true state to this CSV.")] = None,
    link: Annotated[Path | None, typer.Option(help="Also name the port by this symlink.")] = None,
    duration: Annotated[float | None, typer.Option(help="Stop after so many seconds.")] = None,
    viewer: Annotated[bool, typer.Option("--viewer", help="Show the arm in a window.")] = False,
    as_json: JsonOption = False,
    model: options.ModelOption = None,
) -> None:
    """Serve the virtual arm in real time, and print its port."""
    from so101_description.servo.profile_file import load_profile
    from so101_hardware import virtual
    from so101_hardware.setup.calibration import load_calibration
    from so101_hardware.virtual.arms import HOT_C, HOT_NAMES, SEEDED_NAMES
    from so101_hardware.virtual.faults import require_within
    from so101_hardware.virtual.mishaps import schedule_fault
    from so101_hardware.virtual.owner import Owner

    with _stop_signals() as stop:
        require_within("--zero-error-deg", zero_error_deg, 0.0, 20.0)
        require_within("--wheel-error", wheel_error, 0.0, 0.025)
        require_within("--duration", duration or 0.0, 0.0, math.inf, "s")
        if arm in SEEDED_NAMES and profile:
            raise So101Error(f"--arm {arm} and --profile both set the parameters; give only one")
        if leader_path and (start or arm not in (None, *LEADERS)):
            raise So101Error("a leader has its own arm and first pose; leave out --arm and --start")
        if leader_path and hand:
            raise So101Error("a leader is in a hand already; leave out --hand")
        # Any profile that is given here is the truth, also one that nobody has measured.
        given = replace(load_profile(profile).as_model(model), source="fitted") if profile else None
        if arm is None and (given or not leader_path):
            true, mechanics = virtual.rehearsal_build(given)
        else:
            true, mechanics = virtual.named_build(arm or LEADERS[0], given, seed)
        errors = np.zeros(JOINT_COUNT)
        errors[ARM] = np.random.default_rng(seed).uniform(-1, 1, JOINT_COUNT)[ARM] * zero_error_deg
        true = replace(true, zero_correction=true.zero_correction + np.radians(errors))
        mechanics = replace(mechanics, gear_play=math.radians(gear_play_deg))
        if backlash_deg is not None:
            mechanics = replace(mechanics, backlash=math.radians(backlash_deg))
        if flex_hz is not None:
            mechanics = replace(mechanics, flex_frequency=flex_hz)
        world = _world(scene, virtual_table, virtual_stiffness, cube or [], self_contact)
        along_x, along_y = map(math.radians, virtual_tilt_deg)
        if world.table_height is None and (pen or along_x or along_y):
            world = replace(world, table_height=0.0)
        role = "leader" if leader_path else "follower"
        options: dict[str, Any] = {
            "calibration": load_calibration(calibration, role) if calibration else None,
            "profile": true,
            "mechanics": mechanics,
            "world": replace(world, table_tilt=(along_x, along_y), pen_length=pen),
            "faults": virtual.Faults(lost, corrupt, late, usb_latency=usb_latency_ms / 1000),
            "voltage": voltage,
            "heating": heating,
            "calibrated": not uncalibrated,
            "seed": seed,
            "model": model,
            "running": virtual.Running(wheel_error, 4 * wheel_error, slip),
            "firmware": virtual.parse_firmware(firmware or []),
        }
        if leader_path:
            robot = _leader(leader_path, reading, options)
        else:
            pose = read_pose(words_of([start]), named_pose("rest")) if start else None
            options |= {"temperature_c": HOT_C} if arm in HOT_NAMES else {}
            robot = virtual.VirtualArm(start=pose, **options)
        if payload is not None:
            robot.set_payload(payload)
        if hand:
            Owner(robot)
        for text in fault or []:
            schedule_fault(robot, _in_radians(text))
        _serve(robot, stop, truth, link, duration, viewer, as_json)


def _in_radians(fault: str) -> str:
    return re.sub(rf"(?<==)[^=@]+{DEGREES}", lambda typed: repr(angle(typed[0])), fault)


def _world(
    file: Path | None, table: float | None, stiffness: float | None, cubes: list[str], touch: bool
) -> "World":
    from so101_description.clearance.scene_file import load_scene
    from so101_hardware.virtual import Cube, World

    scene = load_scene(file) if file else None
    if scene and scene.held:
        say("The scene's held object is left out; --payload gives the arm its weight.")
    if table is None and scene:
        table = scene.table_height
    if table is None and (cubes or stiffness is not None):
        table = 0.0
    placed = []
    for number, text in enumerate(cubes, 1):
        try:
            x, y = map(float, text.split(","))
        except ValueError:
            raise So101Error(f"--cube is {text!r}; give X,Y in metres, such as 0.25,0.05") from None
        placed.append(Cube((x, y), name="cube" if number == 1 else f"cube{number}"))
    obstacles = scene.obstacles if scene else ()
    world = World(table, obstacles=obstacles, cubes=tuple(placed), self_contact=touch)
    return world if stiffness is None else replace(world, table_stiffness=stiffness)


def _leader(file: Path, reading: Reading, options: dict[str, Any]) -> "VirtualArm":
    """A leader whose hand follows a path there and back, for ever."""
    from scipy.interpolate import make_interp_spline

    from so101_estimation.logs import read_path
    from so101_hardware.virtual import virtual_leader

    times, positions = read_path(file, **reading.keywords, calibration=options["calibration"])
    line = make_interp_spline(
        times, np.where(np.isnan(positions), named_pose("rest"), positions), 1
    )
    end = times[-1]
    return virtual_leader(lambda now: line(end - abs(now % (2 * end) - end)), **options)


@contextmanager
def _stop_signals() -> Iterator[threading.Event]:
    stop = threading.Event()
    numbers = (*system.STOP_KEYS, signal.SIGTERM)
    # A handler that set the event itself could deadlock with the wait that it interrupts.
    before = [
        signal.signal(n, lambda *_: threading.Thread(target=stop.set).start()) for n in numbers
    ]
    try:
        yield stop
    finally:
        for number, handler in zip(numbers, before, strict=True):
            signal.signal(number, handler)


def _serve(
    arm: "VirtualArm",
    stop: threading.Event,
    truth: Path | None,
    link: Path | None,
    duration: float | None,
    viewer: bool,
    as_json: bool,
) -> None:
    from so101_hardware.setup.finding import listed_as_simulator
    from so101_hardware.virtual.ports import PtyServer, linked
    from so101_hardware.virtual.watching import record_truth, show

    if viewer and (lack := system.why_no_viewer()):
        raise So101Error(f"--viewer {lack}")
    if truth:
        check_output(truth, FileKind.TRUTH)
    gc.freeze()  # a full collection would make replies late
    with ExitStack() as stack:
        stack.callback(gc.unfreeze)
        files = stack.enter_context(ExitStack())  # closed after the server has stopped writing
        server = stack.enter_context(PtyServer(arm, on_error=stop.set))
        if link:
            stack.enter_context(linked(link, server.path))
        stack.enter_context(listed_as_simulator(server.path))
        started_at = time.time() - (time.perf_counter() - server.epoch)
        if truth:
            file = files.enter_context(truth.open("w", buffering=1, encoding="utf-8"))
            with arm.lock:
                record_truth(arm, file, started_at)
        if duration is not None:
            arm.at(duration, stop.set)
        result = {
            "port": server.path,
            "started_at": started_at,
            "pid": os.getpid(),
            "virtual": True,
        }
        emit(result, server.path, as_json)
        say(f"The virtual arm is limp and listening: use --port {server.path}. Ctrl-C ends it.")
        if viewer:
            show(arm, stop)
        else:
            while not stop.wait(SIGNAL_CHECK):
                pass
