"""What Typer lacks: options that come in groups or from a robot, and earlier spellings."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import is_dataclass
from typing import Annotated, Any, NamedTuple, get_args

import typer

from so101.cli.remembered import RobotOptions
from so101_description.errors import So101Error


class Earlier(NamedTuple):
    """In an option's `Annotated`: the spelling of an earlier release, which still works."""

    flag: str


def expanded(command: Callable[..., None]) -> Callable[..., None]:
    """The command as Typer must see it. A parameter that is a dataclass stands for its fields.

    If the command takes a port and is given none, the result of its failure is marked as virtual.
    """
    own = inspect.signature(command).parameters
    groups = {
        name: inspect.signature(own[name].annotation).parameters
        for name, parameter in own.items()
        if is_dataclass(parameter.annotation)
    }
    flat = [parameter for name, parameter in own.items() if name not in groups]
    flat += [parameter for fields in groups.values() for parameter in fields.values()]
    remembered = RobotOptions(flat)
    spellings = {
        parameter.name: _earlier(parameter, mark.flag)
        for parameter in flat
        for mark in get_args(parameter.annotation)
        if isinstance(mark, Earlier)
    }

    @functools.wraps(command)
    def run(**values: Any) -> None:
        for name, earlier in spellings.items():
            if (value := values.pop(earlier.name)) is not None:
                values[name] = value
        with remembered.filled(values) as robot:
            call(values, robot.name if robot else None)

    def call(values: dict[str, Any], robot: str | None) -> None:
        virtual = values.get("port", "") is None
        for name, fields in groups.items():
            values[name] = own[name].annotation(**{field: values.pop(field) for field in fields})
            if hasattr(values[name], "robot_name"):
                values[name].robot_name = robot
        try:
            command(**values)
        except So101Error as error:
            error.result = {**error.result, "virtual": True} if virtual else error.result
            raise

    shown = [p.replace(kind=p.KEYWORD_ONLY) for p in (*remembered.parameters, *spellings.values())]
    run.__signature__ = inspect.Signature(shown)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in shown}
    return run


def _earlier(parameter: inspect.Parameter, flag: str) -> inspect.Parameter:
    option = typer.Option(
        flag,
        help=f"The same as --{parameter.name.replace('_', '-')}.",
        rich_help_panel="Earlier spellings",
    )
    kind = get_args(parameter.annotation)[0] | None
    return parameter.replace(
        name=f"earlier_{parameter.name}", default=None, annotation=Annotated[kind, option]
    )
