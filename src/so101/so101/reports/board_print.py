"""The calibration board as a PDF of true size."""

from pathlib import Path

from matplotlib.figure import Figure

from so101_description.errors import So101Error
from so101_description.files import replacing
from so101_estimation.camera.board import Board

INCH = 0.0254  # [m]
PAGE = (0.279, 0.210)  # [m] what A4 and US Letter have in common
MARGIN = 0.015  # [m]
SQUARE_PX = 240


def write_board_pdf(path: Path, board: Board) -> None:
    if path.suffix.lower() != ".pdf":
        raise So101Error(f"the board is a PDF, which keeps its size; name it {path.stem}.pdf")
    width, height = board.columns * board.square, board.rows * board.square
    page_width, page_height = max(PAGE[0], width + 2 * MARGIN), max(PAGE[1], height + 2 * MARGIN)
    figure = Figure(figsize=(page_width / INCH, page_height / INCH))
    across, up = width / page_width, height / page_height
    axes = figure.add_axes(((1 - across) / 2, (1 - up) / 2, across, up))
    axes.imshow(board.image(SQUARE_PX), cmap="gray", interpolation="none")
    axes.set_axis_off()
    caption = f"ChArUco, {board}, {board.dictionary}. At 100% it is {1000 * width:g} mm wide."
    figure.text(0.5, 0.5 * MARGIN / page_height, caption, ha="center", fontsize=8)
    with replacing(path) as draft:
        figure.savefig(draft, format="pdf")
