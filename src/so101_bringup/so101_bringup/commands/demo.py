"""`so101 demo`: the stack at work on the virtual arm."""

from pathlib import Path
from typing import Annotated

import typer

from so101_bringup.options import JsonOption
from so101_bringup.output import emit, progress
from so101_description.saving import check_writable

command = typer.Typer(invoke_without_command=True)


@command.callback()
def compare(
    context: typer.Context,
    out: Annotated[Path, typer.Option(help="The HTML report to write.")] = Path("so101-demo.html"),
    as_json: JsonOption = False,
) -> None:
    """Compare `direct` with `pd` on the virtual arm, and write a report."""
    if context.invoked_subcommand is not None:
        return
    check_writable(out)
    from so101_bringup.demos.tracking import Tracked, run_controller
    from so101_bringup.reports.comparison import comparison_report

    def run(controller: str) -> Tracked:
        with progress(f"Following a figure of eight with {controller}") as advance:
            return run_controller(controller, advance)

    runs = direct, pd = run("direct"), run("pd")
    with progress("Drawing the report") as advance:
        comparison_report(runs, advance).write(out)

    ratio = direct.score.rms_mrad / pd.score.rms_mrad
    scores = {r.controller: {**r.score._asdict(), "tool_rms_mm": r.tool_rms_mm} for r in runs}
    row = "{:<8}{rms_mrad:12.1f}{max_mrad:12.1f}{tool_rms_mm:15.1f}"
    lines = [
        f"{'':<8}{'RMS [mrad]':>12}{'max [mrad]':>12}{'tool RMS [mm]':>15}",
        *(row.format(name, **score) for name, score in scores.items()),
        f"On this simulated arm, pd's error is 1/{ratio:.0f} of direct's.",
        f"Report: {out.resolve()}",
    ]
    emit({**scores, "ratio": ratio, "report": str(out.resolve())}, "\n".join(lines), as_json)
