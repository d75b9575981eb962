"""The `so101` command. Each module of `commands` is a subcommand, imported only when it runs."""

import importlib
import json
import os
import pkgutil
import sys

import typer

from so101.cli import commands
from so101.session.output import say
from so101_description.errors import So101Error

TYPER_FAILURES: dict[object, str] = {  # by exit status
    2: "the command line is wrong; standard error says how, and --help lists the options",
    130: "stopped by Ctrl-C",
}


def build_app(wanted: str | None = None) -> typer.Typer:
    """The application, with only the command `wanted` if that names one, else with all."""
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    app.callback(help="Control, measure and simulate an SO-101 arm.")(lambda: None)
    names = [module.name.replace("_", "-") for module in pkgutil.iter_modules(commands.__path__)]
    for name in [wanted] if wanted and wanted in names else names:
        command = importlib.import_module(f"{commands.__name__}.{name.replace('-', '_')}").command
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name, context_settings=getattr(command, "context_settings", None))(command)
    return app


def main(arguments: list[str] | None = None) -> None:
    """Run a command and exit. A failure ends in one message and a non-zero status."""
    arguments = sys.argv[1:] if arguments is None else arguments
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # threads only slow 6 x 6 algebra down
    try:
        build_app(arguments[0] if arguments else None)(arguments, prog_name="so101")
    except (So101Error, OSError) as error:
        say(f"error: {error}")
        if "--json" in arguments:
            print(json.dumps({**getattr(error, "result", {}), "error": str(error)}))
        sys.exit(1)
    except SystemExit as stop:
        if stop.code in TYPER_FAILURES and "--json" in arguments:
            print(json.dumps({"error": TYPER_FAILURES[stop.code]}))
        raise
