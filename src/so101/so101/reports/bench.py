"""The report of `so101 bench`, made from its JSON alone."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

from so101.reports.page import Report
from so101.reports.plots import COLOURS, INK, new_figure
from so101.trials.cases import MISTAKES, SWING_TIME
from so101.trials.ladder import Row, select, typical

RANKING = {
    "rms_mrad": "RMS [mrad]",
    "max_mrad": "Worst [mrad]",
    "tool_rms_mm": "Tool RMS [mm]",
    "chatter_mrad": "Chatter [mrad]",
    "step_ms": "Step [ms]",
}


def bench_report(result: Mapping[str, Any]) -> Report:
    rows, laws = result["runs"], list(result["controllers"])
    ladder = select(rows, study="ladder")
    report = Report(
        "Controller benchmark",
        f"Simulated arms, scored on their true angles. Profile: {result['profile']}. "
        f"Seed {result['seed']}; {len(rows)} runs; {result['machine']}.",
        virtual=True,
    )
    for row in rows:
        if "stopped" in row:
            where = f"{row['study']}: {row['controller']}, {row['arm']} arm, {row['path']}"
            report.warning(f"The guard stopped a run ({where}): {row['stopped']}")
    report.section(
        "Ranking",
        "RMS errors are geometric means over arms and paths, at 100 Hz. Chatter is the mean RMS "
        "second difference of the goals. A step is the CPU time of estimator and law.",
    )
    report.table(["Controller", *RANKING.values()], _ranking(result))
    report.figure(
        ladder_figure(ladder, laws), "Each dot is one run; the bar is the geometric mean."
    )
    for title, key in (("path", _kind), ("arm", lambda row: row["arm"])):
        report.section(f"RMS error by {title} [mrad]")
        report.table(*_by(ladder, laws, key, "rms_mrad"))
    if select(rows, study="rate"):
        _add_sweeps(report, rows, laws)
    if feats := select(rows, study="feat"):
        _add_feats(report, feats)
    return report


def ranking_text(result: Mapping[str, Any]) -> str:
    lines = [["Controller", *RANKING.values()], *_ranking(result)]
    return "\n".join(
        f"{name:<16}" + "".join(f"{cell:>16}" for cell in cells) for name, *cells in lines
    )


def ladder_figure(ladder: Sequence[Row], laws: Sequence[str]) -> Figure:
    figure, (axes,) = new_figure(row_height_inch=0.9 + 0.26 * len(laws))
    kinds = list(dict.fromkeys(map(_kind, ladder)))
    for index, kind in enumerate(kinds):
        runs = [row for row in ladder if _kind(row) == kind and "stopped" not in row]
        heights = [laws.index(row["controller"]) + 0.12 * (index - len(kinds) / 2) for row in runs]
        axes.plot([row["rms_mrad"] for row in runs], heights, ".", markersize=5, label=kind)
    means = [typical(select(ladder, controller=law)) or float("nan") for law in laws]
    axes.plot(means, range(len(laws)), "|", color=INK, markersize=16, markeredgewidth=2)
    axes.set(xscale="log", xlabel="RMS error [mrad]", ylim=(len(laws) - 0.4, -0.7))
    axes.set_yticks(range(len(laws)), laws)
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    figure.legend(loc="outside right upper")
    return figure


def sweep_figure(rows: Sequence[Row], laws: Sequence[str]) -> Figure:
    """Error against the loop's rate, and against delay."""
    figure, both = new_figure(columns=2, row_height_inch=3.2, sharey=True)
    sweeps = (("rate", 1.0, "Loop rate [Hz]"), ("delay", 1000.0, "Extra dead time [ms]"))
    for axes, (study, unit, label) in zip(both, sweeps, strict=True):
        for index, law in enumerate(laws):
            runs = select(rows, study=study, controller=law)
            steps = [unit * row[study] for row in runs]
            axes.plot(
                steps,
                [row.get("rms_mrad", float("nan")) for row in runs],
                "o-" if index < len(COLOURS) - 1 else "s--",
                markersize=3.5,
                label=law if study == "rate" else None,
            )
        axes.set(yscale="log", xlabel=label, xticks=steps, title=runs[0]["path"].capitalize())
    both[0].set_ylabel("RMS error [mrad]")
    both[0].yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    figure.legend(loc="outside right upper")
    return figure


def _add_sweeps(report: Report, rows: Sequence[Row], laws: Sequence[str]) -> None:
    report.section(
        "Loop rate and delay", "On the typical arm. The profile does not know the delay."
    )
    report.figure(sweep_figure(rows, laws), "RMS error against the loop's rate and against delay.")
    upset = select(rows, study="delay") + select(rows, study="mistake")

    def name(row: Row) -> str:
        return row["mistake"] if row["mistake"] in MISTAKES else f"+{1000 * row['delay']:g} ms"

    report.section("RMS error with delay or a wrong profile [mrad]")
    report.table(*_by(upset, laws, name, "rms_mrad"))
    report.section(
        "Swing at rest afterwards [mrad]",
        f"How far the worst joint goes back on itself in the last {SWING_TIME:g} s. "
        "A joint that oscillated by one tick at 4 Hz would score 9.",
    )
    report.table(*_by(upset, laws, name, "swing_mrad"))


def _add_feats(report: Report, feats: Sequence[Row]) -> None:
    report.section("Foresight", "A move too fast for the servos, and a path through a box.")
    lines = []
    for dash, course in zip(
        select(feats, path="dash"), select(feats, path="obstacle"), strict=True
    ):
        scores = dash.get("rms_mrad"), course.get("clearance_mm"), course.get("miss_mm")
        lines.append([dash["controller"], *map(_number, scores)])
    report.table(
        ["Controller", "Dash RMS [mrad]", "Room to the box [mm]", "Final miss [mm]"], lines
    )


def _ranking(result: Mapping[str, Any]) -> list[list[str]]:
    return [
        [law, *(_number(scores[key]) for key in RANKING)]
        for law, scores in result["controllers"].items()
    ]


def _by(
    rows: Sequence[Row], laws: Sequence[str], key: Callable[[Row], str], score: str
) -> tuple[list[str], list[list[str]]]:
    """A table's header and lines: a score for each controller and each value of `key`."""
    columns = list(dict.fromkeys(map(key, rows)))
    lines = []
    for law in laws:
        groups = ([r for r in select(rows, controller=law) if key(r) == name] for name in columns)
        cells = (g[0].get(score) if len(g) == 1 else typical(g, score) for g in groups)
        lines.append([law, *map(_number, cells)])
    return ["Controller", *columns], lines


def _kind(row: Row) -> str:
    return "episodes" if row["path"].startswith("episode") else row["path"]


def _number(value: float | None) -> str:
    return "stopped" if value is None else f"{value:.{2 if abs(value) < 10 else 1}f}"
