"""The `so101` command. Each module of `commands` is a subcommand, imported only when it runs."""

import importlib
import io
import json
import os
import sys
from collections.abc import Container
from contextlib import nullcontext
from typing import Annotated, Any

import typer
import typer.core

from so101.cli.signatures import expanded
from so101.cli.startup import loading
from so101_description.errors import So101Error
from so101_description.version import __version__

# By job, in the order in which an owner meets them. The list of commands imports none of them.
COMMANDS = {
    "try it without an arm": {
        "demo": "See the stack at work on the virtual arm, in a report.",
        "sim": "Serve the virtual arm in real time, on a port of its own.",
        "bench": "Rank the controllers on virtual arms.",
    },
    "set up an arm": {
        "setup": "Check, calibrate and measure an arm, and remember it by a name.",
        "robots": "List the remembered robots.",
        "setup-motors": "Give each new servo its id.",
        "calibrate": "Record each joint's range, by hand.",
        "doctor": "Check the port, the servos and the calibration.",
        "monitor": "Watch each servo's angle, load and temperature.",
        "self-test": "Test the servos' firmware gently, and write a report.",
    },
    "move": {
        "ui": "See the arm in a page, and jog, teach and steer it there.",
        "move": "Go to a point or a pose without hitting anything.",
        "track": "Follow a path from a file.",
        "play": "Run a sequence that was taught in the page.",
        "teleop": "Follow a leader arm.",
        "ik": "Find the joint angles for a point. Nothing moves.",
        "release": "Turn the torque off.",
    },
    "touch": {
        "grip": "Close the jaw to a force, or open it.",
        "guide": "Move the arm by hand, and record the path.",
        "spring": "Hold the tool on a spring.",
        "touch": "Find the table by touch.",
        "press": "Press on the table with a force, or wipe it.",
        "draw": "Draw a file or a text with a pen.",
    },
    "two arms, and LeKiwi": {
        "pair": "Remember two arms as a pair, and move them together.",
        "drive": "Drive a LeKiwi along a path on the floor.",
        "calibrate-base": "Measure a LeKiwi's wheels with a tape.",
    },
    "measure and improve an arm": {
        "identify": "Measure the arm, and write its profile.",
        "probe": "Measure one joint's step response at chosen servo gains.",
        "tune": "Search for a controller's gains in simulation.",
        "learn": "Learn what the fitted physics misses.",
        "capture": "Record still poses, for `zeros` and `camera`.",
        "zeros": "Calibrate the joint zeros and the tool point.",
        "camera": "Calibrate a camera, and locate what it sees.",
    },
    "work with recordings": {
        "fit": "Fit a profile to recordings.",
        "report": "Plot a log, and explain its error.",
        "replay": "Predict a log from its goals.",
        "export": "Write a MuJoCo model of the arm.",
    },
}
ABOUT = (
    "Control, measure and simulate an SO-101 arm. Without --port or --robot, a command runs on a "
    "virtual arm. Lengths are in metres. Angles are in radians, or in degrees if written as 30deg."
)
TYPER_FAILURES: dict[object, str] = {  # by exit status
    2: "the command line is wrong; standard error says how, and --help lists the options",
    130: "stopped by Ctrl-C",
}


def build_app(loaded: Container[str] | None = None) -> typer.Typer:
    """The application. With `loaded`, the other commands are only listed, and cannot run."""
    app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False, cls=_InOrder)
    app.callback(help=ABOUT)(_options)
    for job, summaries in COMMANDS.items():
        for name, summary in summaries.items():
            listing: dict[str, Any] = {
                "name": name,
                "short_help": summary,
                "rich_help_panel": f"Commands: {job}",
            }
            if loaded is None or name in loaded:
                _add(app, name, listing)
            else:
                app.command(**listing)(_listed)
    return app


def main(arguments: list[str] | None = None) -> None:
    """Run a command and exit. A failure ends in one message and a non-zero status."""
    is_program, arguments = arguments is None, sys.argv[1:] if arguments is None else arguments
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # threads only slow 6 x 6 algebra down
    if is_program and isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a pipe on Windows has only 256 letters
    # A shell that asks for completions passes the words in one of these variables.
    typed = os.environ.get("COMP_WORDS") or os.environ.get("_TYPER_COMPLETE_ARGS", "")
    words = [word for word in typed.split()[1:] or arguments if not word.startswith("-")]
    try:
        with loading(next(iter(words), None)) if is_program else nullcontext():
            app = build_app(words[:1])
        app(arguments, prog_name="so101")
    except (So101Error, OSError) as error:
        from so101.session.output import emit, say

        say(f"error: {error}")
        if "--json" in arguments:
            emit({**getattr(error, "result", {}), "error": str(error)}, "", as_json=True)
        sys.exit(1)
    except SystemExit as stop:
        if stop.code in TYPER_FAILURES and "--json" in arguments:
            print(json.dumps({"error": TYPER_FAILURES[stop.code]}))
        raise


class _InOrder(typer.core.TyperGroup):
    """Typer would list the commands that have subcommands after all the others."""

    def list_commands(self, ctx: object) -> list[str]:
        return [name for summaries in COMMANDS.values() for name in summaries]


def _add(app: typer.Typer, name: str, listing: dict[str, Any]) -> None:
    command = importlib.import_module(f"so101.cli.commands.{name.replace('-', '_')}").command
    if isinstance(command, typer.Typer):
        app.add_typer(command, **listing)
    else:
        settings = getattr(command, "context_settings", None)
        app.command(context_settings=settings, **listing)(expanded(command))


def _show_version(asked: bool) -> None:
    if asked:
        print(f"so101 {__version__}")
        raise typer.Exit


def _options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Those that come before a command."""


def _listed() -> None:
    raise So101Error("this command is only listed; build the application with it")
