"""`--robot` and `--model`, which every command has that takes a port, calibration or profile."""

import copy
import inspect
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Any, get_args

import typer

from so101.cli import options
from so101_description.errors import So101Error

if TYPE_CHECKING:
    from so101_hardware.setup.robots import Remembered

PROFILES = ("profile", "profile_path")
SUPPLIED = ("port", "calibration", *PROFILES, "scene")  # the parameters that a robot has values for
MEASURED = "the profile that the command measures"  # in the `Annotated` of the file that it writes
NO_ARM = "with this flag, the command concerns no arm"  # likewise
ARMLESS = ("sim", "bench")  # these never concern the owner's arm, so SO101_ROBOT is not for them


class RobotOptions:
    """Adds `--robot` to a command's parameters, and fills in those that were not given."""

    def __init__(self, parameters: Sequence[inspect.Parameter]) -> None:
        names = {parameter.name for parameter in parameters}
        self._measured = [p.name for p in parameters if MEASURED in get_args(p.annotation)]
        self._no_arm = [p.name for p in parameters if NO_ARM in get_args(p.annotation)]
        supplied = [*SUPPLIED, *self._measured]
        self._required = {p.name for p in parameters if p.name in supplied and p.default is p.empty}
        self._applies = bool(names & set(SUPPLIED)) and "robot" not in names
        self._takes_model = "model" in names
        self.parameters = list(parameters)
        if self._applies:
            self.parameters = [_optional(p) if p.name in self._required else p for p in parameters]
            self.parameters.append(_keyword("robot", options.RobotOption, None))
            if "model" not in names:
                self.parameters.append(_keyword("model", options.ModelOption, None))
            if "port" in names - self._required:
                self.parameters.append(_keyword("virtual", options.VirtualOption, False))
            self.parameters.append(_keyword("context", typer.Context, None))

    @contextmanager
    def filled(self, values: dict[str, Any]) -> Iterator["Remembered | None"]:
        """Around the command: takes the added options out of `values`, and puts the robot's in."""
        if not self._applies:
            yield None
            return
        context, name = values.pop("context"), values.pop("robot")
        virtual, robot = values.pop("virtual", False), None
        if virtual and values["port"] is not None:
            raise So101Error("--virtual and --port name two different arms; leave one out")
        is_armless = context.info_name in ARMLESS or any(values[key] for key in self._no_arm)
        if name is not None or (os.environ.get("SO101_ROBOT") and not is_armless):
            from so101_hardware.setup.finding import robot_for  # slow to import

            robot = robot_for(name, values.get("port"))
        if robot is not None:
            # What shapes the virtual arm or its world is never meant for a real one.
            shaping = [p.name for p in context.command.params if p.opts[0].startswith("--virtual-")]
            virtual |= any(values.get(key) is not None for key in shaping)
            self._fill(values, robot, virtual and values.get("port") is None)
        if not self._takes_model:  # its work is the same for them all
            del values["model"]
        for option in context.command.params:
            if option.name in self._required and values[option.name] is None:
                context.fail(f"Missing option '{option.opts[0]}'.")
        measures = robot and any(values[key] == robot.profile_file for key in self._measured)
        yield robot
        if robot and measures:
            robot.measured()

    def _fill(self, values: dict[str, Any], robot: "Remembered", virtual: bool) -> None:
        from so101.session.output import say
        from so101_hardware.setup.finding import find_port, require_alike

        if {"port", "profile"} <= values.keys() or values.get("leader") is True:
            robot.require("leader" if values.get("leader") else "follower")
        renewed = [*self._measured, *self._required & {"calibration"}]
        if values.get("port") and any(values[key] is None for key in renewed):
            require_alike(robot, values["port"])
        values["model"] = robot.model_for(values["model"])
        if "leader" in values:
            values["leader"] = robot.role == "leader"
        for key in [key for key, value in values.items() if value is None]:
            if key == "calibration":
                values[key] = str(robot.calibration_file)
            elif key in PROFILES and key in self._required:
                values[key] = robot.profile_file
            elif key in PROFILES and (robot.profile_file.exists() or not self._measured):
                values[key] = robot.profile()
            elif key in self._measured and not virtual:
                values[key] = robot.profile_file
            elif key == "scene":
                values[key] = robot.scene()
        if values.get("port", "") is None and not virtual:
            values["port"] = find_port(robot)
        say(
            f"Using {robot.name}"
            + (f", on {values['port']}." if values.get("port") else "'s files.")
        )


def _keyword(name: str, annotation: Any, default: Any) -> inspect.Parameter:
    kind = inspect.Parameter.KEYWORD_ONLY
    return inspect.Parameter(name, kind, default=default, annotation=annotation)


def _optional(parameter: inspect.Parameter) -> inspect.Parameter:
    kind, option, *_ = get_args(parameter.annotation)
    option = copy.copy(option)
    option.help = f"{option.help} Required without --robot."
    return parameter.replace(default=None, annotation=Annotated[kind | None, option])
