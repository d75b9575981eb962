"""`so101 demo`: the stack at work on the virtual arm."""

from pathlib import Path
from statistics import median
from typing import Annotated

import typer

from so101.cli import options
from so101.cli.options import JsonOption
from so101.session.output import emit, progress
from so101_description.errors import So101Error
from so101_description.files import FileKind, check_output, replacing
from so101_description.robot import spec_of

command = typer.Typer(invoke_without_command=True)


@command.callback()
def compare(
    context: typer.Context,
    out: Annotated[Path, typer.Option(help="The HTML report to write.")] = Path("so101-demo.html"),
    as_json: JsonOption = False,
    model: options.ModelOption = None,
) -> None:
    """Compare `direct` with `pd` on the virtual arm, and write a report."""
    if context.invoked_subcommand is not None:
        return
    check_output(out, FileKind.PAGE)
    from so101.reports.comparison import comparison_report
    from so101.trials.tracking import DemoRun, run_controller

    def run(controller: str) -> DemoRun:
        with progress(f"Following a figure of eight with {controller}") as advance:
            return run_controller(controller, advance, spec_of(model))

    runs = direct, pd = run("direct"), run("pd")
    with progress("Drawing the report") as advance:
        comparison_report(runs, advance).write(out)

    ratio = direct.score.rms_mrad / pd.score.rms_mrad
    scores = {r.controller: {**r.score._asdict(), "tool_rms_mm": r.tool_rms_mm} for r in runs}
    row = "{:<8}{rms_mrad:12.1f}{max_mrad:12.1f}{tool_rms_mm:15.1f}"
    lines = [
        f"{'':<8}{'RMS [mrad]':>12}{'max [mrad]':>12}{'tool RMS [mm]':>15}",
        *(row.format(name, **score) for name, score in scores.items()),
        f"On this virtual arm, pd's error is 1/{ratio:.0f} of direct's.",
        f"Report: {out.resolve()}",
    ]
    emit(
        {**scores, "ratio": ratio, "report": str(out.resolve())},
        "\n".join(lines),
        as_json,
        virtual=True,
    )


@command.command()
def pick(
    trials: Annotated[int, typer.Option(min=1, max=1000, help="How many random scenes.")] = 1,
    seed: Annotated[int, typer.Option(min=0, help="Of the first scene.")] = 0,
    out: Annotated[
        Path, typer.Option(help="The HTML report to write, or a .gif for the animation alone.")
    ] = Path("so101-pick.html"),
    as_json: JsonOption = False,
    model: options.ModelOption = None,
) -> None:
    """See a cube, plan around an obstacle, grip the cube and set it down."""
    as_gif = out.suffix.lower() == ".gif"
    check_output(out, FileKind.GIF if as_gif else FileKind.PAGE)
    from so101.reports.pick_report import pick_animation, pick_report
    from so101.trials.picking import run_trials

    with progress("Calibrating the camera, then picking and placing") as advance:
        done = run_trials(seed, trials, advance, spec_of(model))
    failures = [{"seed": trial.seed, "cause": trial.failure} for trial in done if trial.failure]
    errors_mm = [1000 * trial.place_error for trial in done if trial.place_error is not None]
    result: dict[str, object] = {
        "virtual": True,
        "trials": trials,
        "successes": trials - len(failures),
        "failures": failures,
    }
    if len(failures) == trials:
        raise So101Error(f"no scene succeeded. Scene {seed}: {done[0].failure}", result)
    middle, worst = median(errors_mm), max(errors_mm)
    headlines = {
        "Successes": f"{trials - len(failures)} of {trials}",
        "Placing error, median": f"{middle:.1f} mm",
        "Placing error, worst": f"{worst:.1f} mm",
    }
    with progress("Drawing"):
        if as_gif:
            with replacing(out) as draft:
                draft.write_bytes(pick_animation(done[0]))
        else:
            pick_report(done, headlines).write(out)
    result |= {"median_error_mm": middle, "max_error_mm": worst, "report": str(out.resolve())}
    lines = [
        *("Scene {seed} failed: {cause}".format_map(failure) for failure in failures),
        *(f"{label}: {text}" for label, text in headlines.items()),
        f"Report: {out.resolve()}",
    ]
    emit(result, "\n".join(lines), as_json, virtual=True)
