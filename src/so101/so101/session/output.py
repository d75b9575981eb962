"""How commands talk: results on standard output, everything else on standard error."""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from rich.console import Console
from rich.progress import Progress


class _Console(Console):
    def on_broken_pipe(self) -> None:
        """Ctrl-C also ends a `tee` that reads our output. Rich would exit; we have yet to park."""
        self.quiet = True


# Markup is off so that users' text, such as a file name with brackets, stays text.
console = _Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def say(message: str) -> None:
    """Tell the user what is happening."""
    console.print(message)


def emit(result: Mapping[str, Any], text: str, as_json: bool) -> None:
    """Print a command's result, once: `result` (NumPy values allowed) as JSON, or else `text`."""
    print(json.dumps(result, default=lambda value: value.tolist()) if as_json else text, flush=True)


@contextmanager
def progress(label: str) -> Iterator[Callable[[float], None]]:
    """Show long work. Yields a cheap function to call with the fraction done."""
    say(f"{label} ...")
    if console.is_terminal:
        bar = Progress(console=console, transient=True, refresh_per_second=2)
        task = bar.add_task("", total=1.0)

        def draw(fraction: float) -> None:
            bar.start()  # only now: it would wipe out a question asked before the work begins
            bar.update(task, completed=fraction)

        try:
            yield draw
        finally:
            bar.stop()
        return
    shown = 0

    def print_quarters(fraction: float) -> None:
        nonlocal shown
        if shown < int(4 * fraction) < 4:
            shown = int(4 * fraction)
            say(f"{label}: {25 * shown}%")

    yield print_quarters
