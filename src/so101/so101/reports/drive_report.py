"""The page of `so101 drive`, and its trail as a CSV."""

from pathlib import Path

import numpy as np

from so101.reports.page import Report
from so101.reports.plots import BLUE, GREEN, ORANGE, new_figure
from so101.tasks.results import Driven
from so101_description.files import keep_if_real, replacing
from so101_description.robot import Matrix, Vector

ASKED = "#cbd2d9"
ONLY_WHEELS = (
    "The robot knew its place from its wheels alone, which drift by centimetres on every lap. So "
    "these figures tell how well it steered, and not where it really was. `so101 calibrate-base`, "
    "a gyro and markers each bring the two closer."
)


def drive_report(
    name: str,
    driven: Driven,
    senses: str,
    truth: tuple[Matrix, Vector] | None = None,
    stopped: str = "",
) -> Report:
    """`senses` is what it used beside its wheels. `truth` is a virtual base's poses and strays."""
    lead = f"{driven.length:.2f} m in {driven.time[-1]:.0f} s, by its wheels{senses}."
    report = Report(f"Driving {name}", lead, virtual=truth is not None)
    if stopped:
        report.warning(f"The run ended early: {stopped}")
    headlines = {
        "Off the path at worst, as estimated": f"{driven.max_cm:.1f} cm",
        "RMS": f"{driven.rms_cm:.1f} cm",
    }
    if truth is not None:
        headlines["At worst, in truth"] = f"{100 * np.nanmax(truth[1]):.1f} cm"
    if senses:
        apart = np.linalg.norm((driven.pose - driven.odometry)[-1, :2])
        headlines["Wheels alone, off at the end"] = f"{100 * apart:.1f} cm"
    report.headlines(headlines)
    if not senses:
        report.text(ONLY_WHEELS)

    figure, (floor,) = new_figure(row_height_inch=5.0)
    floor.plot(*driven.path.T, color=ASKED, linewidth=5, label="path")
    if senses:
        floor.plot(*driven.odometry[:, :2].T, color=ORANGE, linestyle="--", label="wheels alone")
    if truth is not None:
        floor.plot(*truth[0][:, :2].T, color=GREEN, label="truth")
    floor.plot(*driven.pose[:, :2].T, color=BLUE, label="estimate")
    x, y, yaw = driven.pose[:: max(len(driven.pose) // 16, 1)].T
    arrows = {"color": "black", "width": 0.004, "scale": 30, "angles": "xy", "zorder": 3}
    floor.quiver(x, y, np.cos(yaw), np.sin(yaw), **arrows)
    floor.set_aspect("equal", adjustable="datalim")
    floor.set(xlabel="x [m], forward from the start", ylabel="y [m], to the left")
    figure.legend(loc="outside lower center", ncols=4)
    report.figure(figure, "The floor from above. The arrows show which way the base faced.")

    figure, (stray, speed) = new_figure(2, sharex=True, row_height_inch=1.8)
    if truth is not None:
        stray.plot(driven.time, 100 * truth[1], color=GREEN, label="truth")
    stray.plot(driven.time, 100 * driven.stray, color=BLUE, label="estimate")
    stray.set(title="Distance from the path [cm]", ylim=0)
    stray.set_ylim(top=1.3 * stray.get_ylim()[1])  # room for the legend
    stray.legend(loc="upper left", ncols=2)
    speed.plot(driven.time, driven.speed, color=BLUE)
    speed.set(title="Speed [m/s]", xlabel="time [s]", ylim=0)
    report.figure(figure, "The base slows before a sharp bend.")
    return report


def write_trail(path: Path, driven: Driven, virtual: bool) -> None:
    """`so101 drive` reads it as a path."""
    names = "time,x,y,heading,odometry_x,odometry_y,odometry_heading" + ",virtual" * virtual
    rows = np.column_stack([driven.time, driven.pose, driven.odometry])
    with replacing(path) as draft:
        np.savetxt(draft, rows, ",".join(["%.5f"] * 7 + ["1"] * virtual), header=names, comments="")
        if virtual:
            keep_if_real(path)
