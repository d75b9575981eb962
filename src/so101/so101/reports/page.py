"""One HTML file that needs no network, no script and no other file."""

import base64
import io
from collections.abc import Iterable, Mapping, Sequence
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING

from so101_description.files import replacing

if TYPE_CHECKING:
    from matplotlib.figure import Figure

STYLE = """
body { margin: 0 auto; max-width: 60rem; padding: 2rem 1rem 4rem; color: #1f2933;
  background: #fff; font: 16px/1.5 system-ui, sans-serif; overflow-wrap: break-word; }
h1 { font-size: 1.8rem; line-height: 1.2; margin: 0 0 .4rem; }
h2 { font-size: 1.2rem; margin: 2.2rem 0 .5rem; padding-top: 1rem; border-top: 1px solid #e4e7eb; }
.lead, figcaption, dt { color: #52606d; }
.warning { background: #fff6e0; border-left: 4px solid #d98e04; padding: .6rem 1rem; }
dl { display: flex; flex-wrap: wrap; gap: .8rem; margin: 1.4rem 0; }
dl div { flex: 1 1 auto; background: #f5f7fa; border-radius: 8px; padding: .7rem 1rem; }
dt, figcaption { font-size: .9rem; }
dd { margin: 0; font-size: 1.6rem; font-weight: 600; white-space: nowrap; }
figure { margin: 1rem 0; }
img { display: block; max-width: 100%; margin: 0 auto .4rem; }
.scroll { overflow-x: auto; }
table { border-collapse: collapse; margin: .8rem 0; font-variant-numeric: tabular-nums; }
th, td { padding: .3rem .9rem; border-bottom: 1px solid #e4e7eb; text-align: right; }
th { border-bottom: 2px solid #9aa5b1; vertical-align: bottom; }
th:first-child, td:first-child { text-align: left; padding-left: 0; }
pre { background: #f5f7fa; border-radius: 8px; padding: .7rem 1rem; overflow-x: auto; }
"""
VIRTUAL = "These results come from the virtual arm, a simulation. No real arm was measured."


class Report:
    """A page built from top to bottom. Every string that it is given stays text."""

    def __init__(self, title: str, lead: str = "", virtual: bool = False) -> None:
        self._title = title + " (virtual arm)" * virtual
        self._parts = [_tag("h1", title)]
        if lead:
            self._parts.append(_tag("p", lead, "lead"))
        if virtual:
            self.warning(VIRTUAL)

    def section(self, title: str, text: str = "") -> None:
        self._parts.append(_tag("h2", title))
        if text:
            self.text(text)

    def text(self, text: str) -> None:
        self._parts.append(_tag("p", text))

    def warning(self, text: str) -> None:
        self._parts.append(_tag("p", text, "warning"))

    def code(self, text: str) -> None:
        self._parts.append(_tag("pre", text))

    def headlines(self, figures: Mapping[str, str]) -> None:
        """A row of large figures, each under its label."""
        cards = (f"<div>{_tag('dt', key)}{_tag('dd', text)}</div>" for key, text in figures.items())
        self._parts.append(f"<dl>{''.join(cards)}</dl>")

    def table(self, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        """The first column labels the rows; the others, formatted by the caller, align right."""
        lines = [[_tag("th", cell) for cell in header]]
        lines += [[_tag("td", str(cell)) for cell in row] for row in rows]
        body = "\n".join(f"<tr>{''.join(cells)}</tr>" for cells in lines)
        self._parts.append(f'<div class="scroll"><table>{body}</table></div>')

    def figure(self, figure: "Figure", caption: str) -> None:
        """A Matplotlib figure, as a picture whose size does not grow with the data."""
        png = io.BytesIO()
        figure.savefig(png, format="png", dpi=160, metadata={"Software": None})
        self.image(png.getvalue(), "image/png", caption)

    def image(self, data: bytes, media_type: str, caption: str) -> None:
        source = f"data:{media_type};base64,{base64.b64encode(data).decode()}"
        picture = f'<img src="{escape(source)}" alt="{escape(caption)}">'
        self._parts.append(f"<figure>{picture}{_tag('figcaption', caption)}</figure>")

    def html(self) -> str:
        head = (
            '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
            '<meta name="viewport" content="width=device-width, initial-scale=1">'
            f"{_tag('title', self._title)}<style>{STYLE}</style></head><body>"
        )
        return "\n".join([head, *self._parts, "</body></html>\n"])

    def write(self, path: str | Path) -> None:
        with replacing(path) as draft:
            draft.write_text(self.html(), encoding="utf-8", errors="replace")


def _tag(name: str, text: str, style: str = "") -> str:
    opening = f'{name} class="{style}"' if style else name
    return f"<{opening}>{escape(text)}</{name}>"
