"""The page of `so101 report`."""

import numpy as np
from matplotlib.figure import Figure

from so101.reports.page import Report
from so101.reports.plots import BLUE, GREEN, INK, ORANGE, new_figure
from so101_description.robot import ARM, JOINT_NAMES, Matrix, Vector
from so101_estimation.identification.budget import CONTROLLER, UNEXPLAINED, Budget
from so101_estimation.identification.replay import arm_rms, rms_by_joint
from so101_estimation.logs import Log

MOST_POINTS = 6000  # of a curve; more are thinned


def budget_report(log: Log, budget: Budget, source: str, warnings: list[str]) -> Report:
    joints = [int(joint) for joint in np.flatnonzero(np.isfinite(budget.error).any(axis=0))]
    wanted = "target" if log.has("target").any() else "goal"
    report = Report(
        f"Error budget of {log.name}",
        f"{log.duration:.1f} s. The error is the {wanted} less the position. Model: {source}.",
        virtual=log.virtual,
    )
    report.headlines(
        {
            "Error, RMS": f"{1000 * arm_rms(budget.error):.2f} mrad",
            "Sum of the terms": f"{1000 * arm_rms(budget.explained):.2f} mrad",
            "Unexplained rest": f"{1000 * arm_rms(budget.parts[UNEXPLAINED]):.2f} mrad",
            "Worst error": f"{1000 * np.nanmax(np.abs(budget.error[:, scored(budget)])):.1f} mrad",
        }
    )
    for warning in warnings:
        report.warning(warning)

    report.section(
        "What the error is made of",
        "A cause's size is its own RMS, and its share is that over the sum of all their sizes. "
        "Causes can work against each other, so sizes do not add up to the error."
        + _correction(budget),
    )
    report.figure(_bars(budget), "The terms of the joint equation, over the arm's joints.")
    report.table(
        ["Size [mrad] (share)", *(JOINT_NAMES[joint] for joint in joints)], _rows(budget, joints)
    )
    report.section("Over time")
    report.figure(_curves(log, budget, joints, wanted), "Left: the motion. Right: its error.")
    return report


def scored(budget: Budget) -> slice:
    """The arm's joints, or the gripper if the log has no other."""
    return ARM if np.isfinite(budget.error[:, ARM]).any() else slice(None)


def _correction(budget: Budget) -> str:
    if CONTROLLER not in budget.parts:
        return ""
    return (
        f" Together they put the arm {1000 * arm_rms(budget.uncorrected):.1f} mrad from its goals. "
        "The controller moves the goals off the target to make up for that, and has no share."
    )


def _rows(budget: Budget, joints: list[int]) -> list[list[str]]:
    shares = {joint: budget.shares(joint) for joint in joints}
    rows = []
    for name, part in {**budget.parts, "error": budget.error}.items():
        cells = [f"{size:.1f}" for size in 1000 * rms_by_joint(part)[joints]]
        if name not in (CONTROLLER, "error"):
            percent = (round(100 * shares[joint][name]) for joint in joints)
            cells = [f"{cell} ({share} %)" for cell, share in zip(cells, percent, strict=True)]
        rows.append([name, *cells])
    return rows


def _bars(budget: Budget) -> Figure:
    figure, (left, right) = new_figure(1, 2, 3.0, sharey=True)
    names = list(budget.parts)
    colours = [{UNEXPLAINED: ORANGE, CONTROLLER: GREEN}.get(name, BLUE) for name in names]
    sizes = [1000 * arm_rms(part) for part in budget.parts.values()]
    left.bar_label(left.barh(names, sizes, color=colours), fmt="%.1f", padding=3)
    shares = [round(100 * share) for share in budget.shares(scored(budget)).values()]
    labels = ["" if name == CONTROLLER else str(n) for name, n in zip(names, shares, strict=True)]
    right.bar_label(right.barh(names, shares, color=colours), labels, padding=3)
    left.set(title="Size, RMS [mrad]")
    right.set(title="Share of the causes [%]")
    left.invert_yaxis()
    for axis in (left, right):
        axis.margins(x=0.12)
        axis.grid(axis="y", visible=False)
    return figure


def _curves(log: Log, budget: Budget, joints: list[int], wanted: str) -> Figure:
    figure, axes = new_figure(len(joints), 2, 1.5, sharex=True)
    rows = slice(None, None, 1 + len(log) // MOST_POINTS)
    time, position = (log.time - log.time[0])[rows], log.column("position")

    def of(values: Matrix, joint: int) -> Vector:
        return values[rows, joint]

    for joint, left, right in zip(joints, axes[::2], axes[1::2], strict=True):
        left.plot(time, of(position + budget.error, joint), color=INK, label=wanted)
        left.plot(time, of(position, joint), color=BLUE, label="position")
        right.plot(time, 1000 * of(budget.error, joint), color=BLUE, label="measured")
        right.plot(time, 1000 * of(budget.explained, joint), color=GREEN, lw=0.7, label="predicted")
        rest = 1000 * of(budget.parts[UNEXPLAINED], joint)
        right.plot(time, rest, color=ORANGE, lw=0.7, label=UNEXPLAINED)
        left.set(title=JOINT_NAMES[joint], ylabel="rad")
        right.set(ylabel="mrad")
    for axis in axes[:2]:
        axis.legend(ncols=3, loc="lower right", bbox_to_anchor=(1.0, 1.0), borderaxespad=0.0)
    for axis in axes[-2:]:
        axis.set(xlabel="time [s]")
    return figure
