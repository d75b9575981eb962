"""Write the generated part of each reference page. `make docs` runs this.

A page keeps what stands above MARK, and everything below it is replaced.
"""

import ast
import inspect
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import fields
from enum import Enum
from pathlib import Path
from typing import Any

import typer

import so101
from so101.api.control import Control
from so101.api.robot import Planning
from so101.cli.app import COMMANDS, build_app
from so101_controllers.laws import LAWS, law_class

ROOT = Path(__file__).resolve().parents[2]
FOLDER = ROOT / "docs/reference"
MARK = "<!-- `make docs` writes the rest of this page from the code. -->"
SHARED = (
    "--robot",
    "--virtual",
    "--model",
    "--port",
    "--calibration",
    "--profile",
    "--scene",
    "--watch",
    "--yes",
    "--json",
)
# Classes that a script builds itself, and the methods that it then calls. Others are only returned.
BUILT = {
    "Board": ("find",),
    "Cube": (),
    "IkSolver": ("solve",),
    "PtyServer": (),
    "Scene": (),
    "ServoSettings": (),
    "VirtualArm": (),
    "World": (),
}
METHODS = BUILT | {"Log": ("column", "rows"), "ToolTarget": ("at", "posed")}


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    cells = [[" ".join(cell.split()).replace("|", r"\|") for cell in line] for line in lines]
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)


def prose(docstring: str | None) -> str:
    """A docstring as Markdown, in which `Args:` and `Raises:` become lists."""
    text = inspect.cleandoc(docstring or "")
    text = re.sub(r"\n {8}", " ", text)
    text = re.sub(r"^ {4}(\w+): ", r"- `\1`: ", text, flags=re.M)
    return re.sub(r"^(Args|Raises|Returns):$", r"\1:\n", text, flags=re.M).replace(
        "Args:", "Arguments:"
    )


def commands() -> Iterator[str]:
    root: Any = typer.main.get_command(build_app())
    shared = {p.opts[0]: p for p in root.commands["track"].params if p.opts[0] in SHARED}
    yield "## Shared options"
    yield table(("Option", "Default", "Meaning"), map(_option, shared.values()))
    for job, summaries in COMMANDS.items():
        yield f"## {job.capitalize()}"
        for name in summaries:
            yield from _command(f"so101 {name}", root.commands[name], shared)


def _command(name: str, command: Any, shared: dict[str, Any]) -> Iterator[str]:
    children = getattr(command, "commands", {})
    if not children or command.invoke_without_command:
        common = [
            p for p in command.params if p.opts[0] in shared and p.help == shared[p.opts[0]].help
        ]
        yield f"### {name}"
        yield prose(command.help)
        if own := [_option(p) for p in command.params if p not in common]:
            yield table(("Option", "Default", "Meaning"), own)
        if common:
            yield "Shared options: " + ", ".join(f"`{p.opts[0]}`" for p in common) + "."
    for word, child in children.items():
        yield from _command(f"{name} {word}", child, shared)


def _option(option: Any) -> tuple[str, str, str]:
    if option.param_type_name == "argument":
        name = f"`{option.metavar or option.name.upper()}{'...' * (option.nargs < 0)}`"
    else:
        value = f" {option.metavar}" if option.metavar else ""
        name = ", ".join(f"`{flag}{value}`" for flag in (*option.opts, *option.secondary_opts))
    default = option.default.value if isinstance(option.default, Enum) else option.default
    if option.required:
        shown = "required"
    elif default is None or isinstance(default, bool):
        shown = "on" if default else ""
    else:
        values = default if isinstance(default, tuple) else (default,)
        shown = " ".join(f"{v:g}" if isinstance(v, float) else str(v) for v in values)
    kind = option.type_descriptor.annotation
    is_choice = isinstance(kind, type) and issubclass(kind, Enum)
    choices = f" One of {', '.join(f'`{one.value}`' for one in kind)}." if is_choice else ""
    return name, shown, (option.help or "") + choices


def python() -> Iterator[str]:
    offered = {name: getattr(so101, name) for name in so101.__all__}
    classes = {name: kind for name, kind in offered.items() if isinstance(kind, type)}
    errors = [kind for kind in classes.values() if issubclass(kind, Exception)]
    results = [so101.State, so101.Forces]
    results += [kind for kind in classes.values() if kind.__module__.endswith(".results")]

    yield "## Connecting"
    yield from _function("connect", so101.connect)
    yield from _function("connect_pair", so101.connect_pair)
    for kind, instance in ((so101.Robot, "arm"), (so101.Motion, "motion"), (so101.Pair, "pair")):
        yield f"## {kind.__name__}"
        yield prose(kind.__doc__)
        if kind is so101.Robot:
            yield _attributes(Control)
            yield "Where a method takes `**planning`, these are its names:"
            yield _attributes(Planning)
        if kind is so101.Pair:
            yield _attributes(kind)
        for base in kind.__mro__:
            for name, member in vars(base).items():
                if not name.startswith("_"):
                    yield from _function(f"{instance}.{name}", member)

    yield "## Results"
    for kind in results:
        yield f"### {kind.__name__}"
        yield prose(kind.__doc__)
        yield _attributes(kind)

    yield "## Errors"
    errors.sort(key=lambda kind: [base.__name__ for base in reversed(kind.__mro__)])
    rows = [(f"`{k.__name__}`", f"`{k.__mro__[1].__name__}`", prose(k.__doc__)) for k in errors]
    yield table(("Error", "Is a", "Meaning"), rows)

    yield "## Other functions"
    for name, member in offered.items():
        if inspect.isroutine(member) and member not in (so101.connect, so101.connect_pair):
            yield from _function(name, member)

    yield "## Other classes"
    for name, kind in classes.items():
        if kind in (so101.Robot, so101.Motion, so101.Pair, *errors, *results):
            continue
        yield from _function(name, kind) if name in BUILT else (f"### {name}", prose(kind.__doc__))
        for method in METHODS.get(name, ()):
            yield from _function(f"{name}.{method}", getattr(kind, method))


def _function(name: str, function: Any) -> Iterator[str]:
    yield f"### {name}"
    if not isinstance(function, property):
        yield f"`{name}{_signature(function)}`"
    yield prose(function.__doc__)


def _signature(function: Callable[..., object]) -> str:
    """Parameters and plain defaults, without annotations, whose text varies between Pythons."""
    parameters = [
        p.replace(annotation=p.empty, default=p.default if _is_plain(p.default) else ...)
        for p in inspect.signature(function).parameters.values()
        if p.name != "self"
    ]
    return str(inspect.Signature(parameters)).replace("Ellipsis", "...")


def _is_plain(default: object) -> bool:
    if type(default) is tuple:
        return all(map(_is_plain, default))
    return default is inspect.Parameter.empty or type(default) in (
        type(None),
        bool,
        int,
        float,
        str,
    )


def _attributes(kind: type) -> str:
    """A class's annotated names with the comments beside them, and its properties."""
    rows = re.findall(r"^    (\w+): [^#\n]*(?:# (.*))?$", inspect.getsource(kind), re.M)
    if issubclass(kind, tuple):
        rows += [(n, p.__doc__ or "") for n, p in vars(kind).items() if isinstance(p, property)]
    return "\n".join(f"- `{name}`" + f": {meaning}" * bool(meaning) for name, meaning in rows)


def laws() -> Iterator[str]:
    yield "## Gains"
    for name in LAWS:
        law = law_class(name)
        yield f"### {name}"
        yield prose(law.__doc__)
        rows = [
            (
                f"`{gain.name}`",
                f"{getattr(law.gains, gain.name):g}",
                "{:g} to {:g}".format(*gain.metadata["range"]),
                gain.metadata["description"],
            )
            for gain in fields(law.gains)
        ]
        yield table(("Gain", "Default", "Range", "Meaning"), rows) if rows else "It has no gains."


def launch_arguments() -> Iterator[str]:
    """Read from the source's text, since importing it would need ROS."""
    source = ROOT / "src/so101_bringup/so101_bringup/ros/arguments.py"
    rows = []
    for node in ast.walk(ast.parse(source.read_text(encoding="utf-8"))):
        match node:
            case ast.AnnAssign(ast.Name(name), _, ast.Call(ast.Name("_argument"), arguments)):
                default, meaning, *choices = (
                    one.value for one in arguments if isinstance(one, ast.Constant)
                )
                shown = str(default).lower() if isinstance(default, bool) else str(default)
                meaning += f" One of `{'`, `'.join(choices)}`." if choices else ""
                rows.append((f"`{name}`", shown, meaning))
    yield "## Launch arguments"
    yield table(("Argument", "Default", "Meaning"), rows)


PAGES = {"commands.md": commands, "python.md": python, "laws.md": laws, "ros.md": launch_arguments}


def current(page: str) -> str:
    """What the page should hold."""
    written = (FOLDER / page).read_text(encoding="utf-8").partition(MARK)[0]
    return "\n\n".join([written + MARK, *filter(None, PAGES[page]())]) + "\n"


if __name__ == "__main__":
    for page in PAGES:
        (FOLDER / page).write_text(current(page), encoding="utf-8")
