"""`so101 capture`: record still poses of a limp arm, for `so101 zeros` and `so101 camera`."""

import re
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from so101.cli.options import CalibrationOption, JsonOption
from so101.session.output import ask, emit, say
from so101_description.errors import So101Error
from so101_description.files import check_writable
from so101_description.robot import ARM, TICK, Vector
from so101_estimation.camera.board import Image
from so101_estimation.camera.device import open_camera
from so101_estimation.camera.lens import opencv
from so101_estimation.logs.pose_list import AXES, write_pose_list
from so101_hardware.arm import Arm
from so101_hardware.feetech.serial_port import SerialPort
from so101_hardware.setup.calibration import load_calibration

STILL = 2.5 * TICK  # [rad] between the readings before and after
SETTLING = 0.2  # [s] at least, between those readings


def command(
    out: Annotated[Path, typer.Argument(help="The pose list to write; images go beside it.")],
    port: Annotated[str, typer.Option(help="The arm's serial port.")],
    calibration: CalibrationOption = None,
    camera: Annotated[
        str | None, typer.Option(help="Take an image at each pose: a camera's number or device.")
    ] = None,
    size: Annotated[
        tuple[int, int] | None, typer.Option(help="The images' width and height, in pixels.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Record poses that you set by hand, with an image or a touched point. Drives no servo."""
    if out.exists():
        raise So101Error(f"{out} exists already; name a new file")
    check_writable(out)
    poses: list[Vector] = []
    columns: dict[str, list[object]] = {}
    with ExitStack() as stack:
        ranges = load_calibration(calibration) if calibration else None
        arm = Arm(stack.enter_context(closing(SerialPort(port))), ranges)
        photograph = stack.enter_context(open_camera(camera, size)) if camera else None
        say(
            "Hold the arm still with the board in view, and press Enter. q ends."
            if photograph
            else "Touch a point, and type its x y z [m], or a name for it and its z if known. "
            "Enter alone repeats the last point; q ends."
        )
        touched: dict[str, object] = {"point": "a", **dict.fromkeys(AXES, "")}
        while (answer := _ask(f"Pose {len(poses) + 1}:")) != "q":
            try:
                touched = _parse_point(answer) if answer and not photograph else touched
            except ValueError:
                say(f"Not recorded: {answer!r} is none of '0.2 0.05 0', 'a' and 'a -0.0024'.")
                continue
            before = arm.read()
            image = photograph() if photograph else None
            arm.port.sleep_until(before.time + SETTLING)
            after = arm.read()
            if not (before.fresh.all() and after.fresh.all()):
                say("Not recorded: a servo did not answer; check its cable and the supply.")
            elif np.abs(after.position - before.position)[ARM].max() > STILL:
                say("Not recorded: the arm moved; hold it still.")
            else:
                poses.append((before.position + after.position) / 2)
                row = touched if image is None else _save_image(out, len(poses), image)
                for name, value in row.items():
                    columns.setdefault(name, []).append(value)
                write_pose_list(out, np.array(poses), columns)
    if not poses:
        raise So101Error("no pose was recorded; run this in a terminal, and press Enter at each")
    emit({"poses": len(poses), "out": str(out)}, f"{len(poses)} poses are in {out}.", as_json)


def _ask(prompt: str) -> str:
    try:
        return ask(prompt)
    except (So101Error, KeyboardInterrupt):  # the end of the input
        return "q"


def _parse_point(answer: str) -> dict[str, object]:
    """A measured point is "0.2 0.05 0", an unmeasured one "a", one of known height "a 0"."""
    words = answer.replace(", ", " ").split()
    if re.fullmatch(r"[a-z]\w*", words[0]) and len(words) <= 2:
        return {"point": words[0], "x": "", "y": "", "z": float(words[1]) if words[1:] else ""}
    return {"point": "", **dict(zip(AXES, map(float, words), strict=True))}


def _save_image(out: Path, number: int, image: Image) -> dict[str, object]:
    path = out.with_name(f"{out.stem}-{number:03}.png")
    with path.open("xb") as file:
        file.write(opencv().imencode(".png", image)[1])
    return {"image": path.name}
