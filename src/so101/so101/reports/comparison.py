"""The report of `so101 demo`: a baseline and a controller on the same path."""

from collections.abc import Callable

import numpy as np
from matplotlib.figure import Figure

from so101.reports.animation import FRAME_PERIOD, Stage, side_by_side, to_gif
from so101.reports.page import Report
from so101.reports.plots import BLUE, INK, ORANGE, new_figure
from so101.trials.tracking import DemoRun
from so101_description.robot import ARM, JOINT_NAMES, TICK, Matrix, spec_of

COLOURS = (ORANGE, BLUE)  # the baseline's, the controller's
PATH_COLOUR = "#9aa5b1"
TRAIL = 1.5  # [s]
SHOWN_JOINT = JOINT_NAMES.index("shoulder_lift")  # it carries the most weight

Pair = tuple[DemoRun, DemoRun]


def comparison_report(runs: Pair, on_progress: Callable[[float], None]) -> Report:
    base, ours = runs
    report = Report(
        f"SO-101 tracking: {base.controller} against {ours.controller}",
        f"One simulated arm draws a figure of eight in {base.log.duration:.0f} s, through the "
        f"real driver and Feetech packets. “{base.controller}” sends each target as the servo's "
        f"goal, as LeRobot does. “{ours.controller}” computes its goals from the stock profile, "
        "which is not this arm's. Every figure here is simulated: expect a smaller gain on a real "
        "arm, which has play and flex.",
        virtual=True,
    )
    report.headlines(
        {
            **{f"{run.controller}, RMS error": f"{run.score.rms_mrad:.1f} mrad" for run in runs},
            "Error divided by": f"{base.score.rms_mrad / ours.score.rms_mrad:.0f}",
            "At the tool, RMS": f"{base.tool_rms_mm:.1f} → {ours.tool_rms_mm:.1f} mm",
        }
    )
    report.image(
        _animation(runs, on_progress),
        "image/gif",
        "In real time. The grey line is the path, the black dot the target, and the coloured "
        "trail the tool.",
    )
    report.section("Error over time")
    report.figure(
        _error_figure(runs),
        f"Reading minus target. The encoder's step is {1000 * TICK:.2f} mrad.",
    )
    report.table(
        ["Joint", *(f"{run.controller} {kind} [mrad]" for kind in ("RMS", "max") for run in runs)],
        [
            *(_row(name, runs, slice(i, i + 1)) for i, name in enumerate(JOINT_NAMES[ARM])),
            _row("All five", runs, ARM),
        ],
    )
    report.section(
        "Why the goal must differ from the target",
        "A servo makes torque only in proportion to the gap between its goal and its reading. "
        "When the goal is the target, the gap that carries gravity, friction and speed is all "
        "error. Moving the goal by that gap leaves the reading on the target.",
    )
    report.figure(_gap_figure(runs), f"{JOINT_NAMES[SHOWN_JOINT]}, relative to its target.")
    report.section("Next")
    report.code(
        "so101 demo pick                       # a camera, a planner and a grasp\n"
        "so101 track path.csv                  # your own path, on the virtual arm\n"
        "so101 track path.csv --port /dev/ttyACM0 --calibration my_follower"
    )
    return report


def _from_target_mrad(run: DemoRun, kind: str = "position") -> Matrix:
    return 1000 * (run.log.column(kind) - run.log.column("target"))


def _row(name: str, runs: Pair, joints: slice) -> list[str]:
    errors = [_from_target_mrad(run)[:, joints] for run in runs]
    values = [*(np.sqrt(np.mean(e**2)) for e in errors), *(np.abs(e).max() for e in errors)]
    return [name, *(f"{value:.1f}" for value in values)]


def _error_figure(runs: Pair) -> Figure:
    figure, axes = new_figure(3, 2, 1.7, sharex=True)
    for run, colour in zip(runs, COLOURS, strict=True):
        axes[0].plot(run.log.time, run.tool_error_mm, color=colour, label=run.controller)
        for plot, error in zip(axes[1:], _from_target_mrad(run)[:, ARM].T, strict=True):
            plot.plot(run.log.time, error, color=colour)
    axes[0].set(title="Distance from tool to target", ylabel="mm")
    for plot, name in zip(axes[1:], JOINT_NAMES[ARM], strict=True):
        plot.set(title=name, ylabel="mrad")
    for plot in axes[-2:]:
        plot.set_xlabel("time [s]")
    axes[0].legend(loc="upper right")
    return figure


def _gap_figure(runs: Pair) -> Figure:
    figure, axes = new_figure(1, 2, 2.4, sharey=True)
    for plot, run, colour in zip(axes, runs, COLOURS, strict=True):
        goal, reading = (_from_target_mrad(run, k)[:, SHOWN_JOINT] for k in ("goal", "position"))
        plot.fill_between(run.log.time, goal, reading, color=colour, alpha=0.15, lw=0, label="gap")
        plot.plot(run.log.time, goal, color=INK, linewidth=0.8, label="goal")
        plot.plot(run.log.time, reading, color=colour, label="reading")
        plot.set(title=run.controller, xlabel="time [s]")
        plot.legend(loc="upper right")
    axes[0].set_ylabel("mrad from the target")
    return figure


def _animation(runs: Pair, on_progress: Callable[[float], None]) -> bytes:
    stage = Stage(
        (480, 380),
        eye=(0.85, -0.6, 0.5),
        centre=(0.2, 0.0, 0.135),
        span=0.53,
        spec=spec_of(runs[0].log.model),
    )
    frames = []
    times = np.arange(0.0, runs[0].log.duration, FRAME_PERIOD)
    for time in times:
        panels = []
        for run, colour in zip(runs, COLOURS, strict=True):
            start, row = np.searchsorted(run.log.time, [time - TRAIL, time])
            row = min(row, len(run.log) - 1)
            lines = [
                (run.tool_target[::4], PATH_COLOUR),
                (run.tool[start : row + 1], colour),
                (run.tool_target[row, None], INK),
                (run.tool[row, None], colour),
            ]
            label = f"{run.controller}: {run.tool_error_mm[row]:.1f} mm off"
            panels.append(stage.frame(run.log.column("position")[row], label, lines=lines))
        frames.append(side_by_side(panels))
        on_progress(len(frames) / len(times))
    return to_gif(frames)
