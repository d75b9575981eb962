"""How commands talk: results on standard output, everything else on standard error."""

import json
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from typing import Any

from rich.console import Console

from so101_description.errors import So101Error


class _Console(Console):
    def on_broken_pipe(self) -> None:
        """Ctrl-C also ends a `tee` that reads our output. Rich would exit; we have yet to park."""
        self.quiet = True


# Markup is off so that users' text, such as a file name with brackets, stays text.
console = _Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def say(message: str) -> None:
    """Tell the user what is happening."""
    try:
        console.print(message)
    except OSError:  # a terminal that has gone; also how Windows tells of a broken pipe
        console.on_broken_pipe()


def emit(result: Mapping[str, Any], text: str, as_json: bool, virtual: bool = False) -> None:
    """Print a command's result, once: `result` (NumPy values allowed) as JSON, or else `text`.

    A result that comes from the `virtual` arm says so in either form.
    """
    if virtual:
        result = {**result, "virtual": True}
        if "virtual arm" not in text:
            text += "\n(virtual arm)" if "\n" in text else " (virtual arm)"
    print(json.dumps(result, default=lambda value: value.tolist()) if as_json else text, flush=True)


def ask(prompt: str, skippable: bool = True) -> str:
    """The user's answer, in lower case."""
    console.print(f"{prompt} ", end="")
    if not (answer := sys.stdin.readline()):
        raise So101Error(
            "there is no one to answer; run this in a terminal" + ", or pass --yes" * skippable
        )
    return answer.strip().lower()


def agrees(question: str) -> bool:
    """Whether the user answers a question with yes."""
    return ask(f"{question} [y/N]") in ("y", "yes")


@contextmanager
def progress(label: str, at_once: bool = True) -> Iterator[Callable[[float], None]]:
    """Show long work. Yields a cheap function to call with the fraction done.

    Work that may yet be refused is not announced `at_once`, but with its first step.
    """
    announce = cache(lambda: say(f"{label} ..."))
    if at_once:
        announce()
    if console.is_terminal:
        from rich.progress import Progress  # slow to import

        bar = Progress(console=console, transient=True, refresh_per_second=2)
        task = bar.add_task("", total=1.0)
        start = cache(bar.start)  # a second call would wait while the user has paused the terminal

        def draw(fraction: float) -> None:
            announce()
            start()  # only now: it would wipe out a question asked before the work begins
            bar.update(task, completed=fraction)

        try:
            yield draw
        finally:
            bar.stop()
        return
    shown = 0

    def print_quarters(fraction: float) -> None:
        nonlocal shown
        announce()
        if shown < int(4 * fraction) < 4:
            shown = int(4 * fraction)
            say(f"{label}: {25 * shown}%")

    yield print_quarters
