"""Matplotlib figures in the reports' style. They need no display."""

from typing import Any

import matplotlib
from cycler import cycler
from matplotlib.figure import Figure
from numpy.typing import NDArray

# Okabe and Ito's palette, which colour-blind readers can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#56b4e9", "#e69f00")
BLUE, ORANGE, GREEN = COLOURS[:3]
INK = "#1f2933"
WIDTH_INCH = 9.6


def new_figure(
    rows: int = 1, columns: int = 1, row_height_inch: float = 2.2, **sharing: Any
) -> tuple[Figure, NDArray[Any]]:
    """A page-wide figure and its axes as a flat array. `sharing` is `sharex` or `sharey`."""
    style: dict[Any, Any] = {
        "axes.grid": True,
        "axes.axisbelow": True,
        "axes.prop_cycle": cycler(color=COLOURS),
        "axes.spines.right": False,
        "axes.spines.top": False,
        "axes.titlelocation": "left",
        "axes.titlesize": 10,
        "font.size": 9,
        "grid.color": "#e4e7eb",
        "legend.frameon": False,
        "lines.linewidth": 1.1,
        "text.parse_math": False,  # a $ in a file name stays a $
    }
    matplotlib.rcParams.update(style)
    figure = Figure(figsize=(WIDTH_INCH, rows * row_height_inch + 0.4), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False, **sharing).ravel()
