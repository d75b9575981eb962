"""`so101 setup`: from a plugged-in arm to a remembered robot, one step after another."""

import shutil
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from so101.cli import options
from so101.cli.commands.robots import described
from so101.cli.commands.setup.arm import check_servos, settle_calibration
from so101.cli.commands.setup.calibration import check_angles
from so101.cli.commands.setup.motions import first_move, identify, try_firmware
from so101.cli.commands.setup.port import choose_port
from so101.session.output import emit, say
from so101_description.clearance.scene_file import load_scene
from so101_description.errors import So101Error
from so101_description.files import keep_copy, replacing
from so101_description.robot import SO101
from so101_estimation.identification.excitation import DEFAULT_SECONDS, LEAST_SECONDS, MOST_SECONDS
from so101_hardware.setup.robots import Remembered, load_robot


class Step(StrEnum):
    CALIBRATION = "calibration"
    SELF_TEST = "self-test"
    IDENTIFY = "identify"
    MOVE = "move"


def command(
    robot: Annotated[str, typer.Argument(metavar="NAME", help="What to call the robot.")],
    port: Annotated[
        str | None, typer.Option(help="The arm's serial port. Absent: it is looked for.")
    ] = None,
    calibration: Annotated[
        str | None,
        typer.Option(
            help="A LeRobot calibration file or id. Absent: the one that the servos hold is "
            "looked for, or a new one is made."
        ),
    ] = None,
    scene: Annotated[
        Path | None, typer.Option(help="A scene file to remember: the table and obstacles.")
    ] = None,
    leader: Annotated[
        bool, typer.Option("--leader", help="The arm is a leader, which is only calibrated.")
    ] = False,
    duration: Annotated[
        float,
        typer.Option(
            min=LEAST_SECONDS, max=MOST_SECONDS, help="Seconds to excite the arm for, at most."
        ),
    ] = DEFAULT_SECONDS,
    redo: Annotated[list[Step] | None, typer.Option(help="Do a step again. Repeatable.")] = None,
    skip: Annotated[
        list[Step] | None, typer.Option(help="Leave out a step that moves the arm. Repeatable.")
    ] = None,
    yes: options.YesOption = False,
    as_json: options.JsonOption = False,
    model: options.ModelOption = None,
) -> None:
    """Find, check, calibrate, test and measure an arm, and remember it for --robot NAME.

    If it stops, run it again: it goes on from the step that was not finished.
    """
    redone, skipped, asking = set(redo or ()), set(skip or ()), not yes
    if Step.CALIBRATION in skipped:
        raise So101Error("a robot needs its calibration; only a step that moves can be skipped")
    if scene:
        load_scene(scene)
    arm = Remembered(robot, "leader" if leader else "follower")
    if arm.exists:
        arm = load_robot(robot)
        arm.require("leader" if leader else arm.role)
    if model and model != (arm.model or SO101.model):  # so it is measured anew
        arm = replace(arm, measured_with="another model", moved=False)
    arm = replace(arm, model=model or arm.model)

    say("== The port")
    adapter = choose_port(arm, port, asking)
    say(f"The arm is on {adapter.port}.")
    try:
        say("== The servos")
        servos = check_servos(adapter.port, asking, arm.model or None)
        say("== The calibration")
        anew = Step.CALIBRATION in redone
        arm = settle_calibration(arm, adapter, servos, calibration, anew, asking)
        if scene:
            _remember_scene(arm, scene)
        if arm.role == "follower":
            arm = _set_in_motion(arm, redone, skipped, duration, asking)
    except So101Error:
        if arm.exists:
            say(f"What was finished is kept. `so101 setup {robot}` goes on from here.")
        raise
    use = (
        f"so101 teleop --robot NAME --leader-robot {robot}"
        if arm.role == "leader"
        else f"so101 move ready --park --robot {robot}"
    )
    result = described(arm)
    state = "set up" if result["ready"] else "remembered, but not yet measured"
    text = f"{robot} is {state}, in {arm.folder}. Try `{use}`."
    emit(result, text, as_json, arm.simulated)


def _set_in_motion(
    robot: Remembered, redone: set[Step], skipped: set[Step], seconds: float, asking: bool
) -> Remembered:
    def is_due(step: Step, is_done: bool, title: str) -> bool:
        due = step not in skipped and (step in redone or not is_done)
        say(f"== {title}" + ("" if due else ": done before" if is_done else ": skipped"))
        return due

    if Step.CALIBRATION in redone:
        robot = replace(robot, moved=False).saved()
    if asking and not robot.moved:
        check_angles(robot)
    if is_due(Step.SELF_TEST, robot.self_tested, "The self-test"):
        robot = try_firmware(robot, asking)
    if is_due(Step.IDENTIFY, robot.is_measured, "Measuring the arm"):
        robot = identify(robot, seconds, asking)
    if is_due(Step.MOVE, robot.moved, "A first move"):
        robot = first_move(robot, asking)
    return robot


def _remember_scene(robot: Remembered, scene: Path) -> None:
    if not (robot.scene() and robot.scene_file.read_bytes() == scene.read_bytes()):
        keep_copy(robot.scene_file)
        with replacing(robot.scene_file) as draft:
            shutil.copyfile(scene, draft)
    say(f"The scene is kept as {robot.scene_file}, where you can edit it.")
