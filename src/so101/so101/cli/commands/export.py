"""`so101 export`: write the arm, with a profile's servos, as an MJCF model."""

from pathlib import Path
from typing import Annotated

import typer

from so101.cli import options
from so101.cli.options import JsonOption
from so101.session.output import emit, say
from so101_description.errors import So101Error
from so101_description.files import FileKind, check_output, replacing


def command(
    out: Annotated[Path, typer.Option(help="The MJCF file to write, such as so101.xml.")],
    profile: Annotated[
        Path | None, typer.Option(help="Arm profile. Absent: the stock one for 7.4 V.")
    ] = None,
    meshes: Annotated[
        Path | None, typer.Option(help="Folder of the makers' STL files. Absent: primitives.")
    ] = None,
    table: Annotated[bool, typer.Option(help="Stand the arm on a table.")] = True,
    dead_time: Annotated[bool, typer.Option(help="Delay the actuators (MuJoCo 3.5 on).")] = True,
    as_json: JsonOption = False,
    model: options.ModelOption = None,
) -> None:
    """Write a MuJoCo model whose joints answer goals as this arm's do."""
    from so101_description.servo.profile_file import profile_or_stock
    from so101_hardware.virtual import World
    from so101_hardware.virtual.export import FLOOR, export_mjcf

    if out.suffix.lower() not in (".xml", ".mjcf"):
        raise So101Error(f"--out is {out}, but MuJoCo models end in .xml; give such a name")
    check_output(out, FileKind.MODEL, [profile])
    arm = profile_or_stock(profile, model)
    text = export_mjcf(arm, FLOOR if table else World(), meshes, dead_time)
    if arm.virtual:
        text = f"<!-- Its profile was measured on the virtual arm. -->\n{text}"
    with replacing(out) as draft:
        draft.write_text(text, encoding="utf-8")
    if arm.settings.acceleration:
        say(
            "The model leaves out the firmware ramp, so it answers large steps sooner than the arm."
        )
    result = {"out": str(out), "source": arm.source, "p": arm.settings.p, "voltage": arm.voltage}
    summary = f"Wrote {out}: a {arm.source} profile at P = {arm.settings.p} and {arm.voltage:g} V."
    emit(result, summary, as_json, arm.virtual)
