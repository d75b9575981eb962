"""Remembered robots: a folder for each, with its files and a note of its port."""

import hashlib
import logging
import os
import re
from contextlib import suppress
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path
from typing import Self

import platformdirs
import yaml

from so101_description.errors import So101Error
from so101_description.files import read_yaml, replacing
from so101_description.robot import MODELS, spec_of
from so101_hardware.setup.calibration import FOLDERS, Calibration, load_calibration

FORMAT = 1
RECORD = "robot.yaml"
MAX_BYTES = 10_000
# A name is a folder's on every system, and Windows keeps some for its devices.
NAME = re.compile(r"(?!(con|prn|aux|nul|com\d|lpt\d)\Z)\w[\w-]{0,63}", re.IGNORECASE)

logger = logging.getLogger(__name__)


class RobotError(So101Error):
    """A remembered robot is unknown, damaged, or not plugged in."""


def home() -> Path:
    """The folder of all that is remembered."""
    given = os.environ.get("SO101_HOME")
    usual = platformdirs.user_config_path("so101", appauthor=False, roaming=True)
    return Path(given).expanduser().absolute() if given else usual


@dataclass(frozen=True)
class Remembered:
    """What `so101 setup` has learnt of one arm."""

    name: str
    role: str = "follower"
    port: str = ""  # its name when the arm was set up
    usb_model: str = ""  # the adapter's vendor and product, as 1a86:55d3
    usb_serial: str = ""  # which cheap adapters lack
    simulated: bool = False  # the arm is that of `so101 sim`
    calibration: str = ""  # LeRobot's own file, which both programs then share; or one in `folder`
    measured_with: str = ""  # a digest of the calibration under which the profile was measured
    self_tested: bool = False
    moved: bool = False  # its first move is done
    model: str = ""  # as `--model` was given

    def __post_init__(self) -> None:
        if not NAME.fullmatch(self.name):
            raise RobotError(
                f"{self.name!r} cannot be a robot's name; give up to 64 letters, digits, _ and -, "
                "such as my_arm"
            )

    @property
    def folder(self) -> Path:
        return home() / "robots" / self.name

    @property
    def exists(self) -> bool:
        return (self.folder / RECORD).is_file()

    @property
    def calibration_file(self) -> Path:
        if not self.calibration:
            raise RobotError(f"{self.name} has no calibration yet; {self.finish}")
        return self.folder / self.calibration

    @property
    def profile_file(self) -> Path:
        """Where its profile belongs, whether or not it has one."""
        return self.folder / "profile.yaml"

    @property
    def scene_file(self) -> Path:
        return self.folder / "scene.yaml"

    @property
    def self_test_file(self) -> Path:
        return self.folder / "self-test.json"

    @property
    def finish(self) -> str:
        """The remedy for whatever its set-up lacks."""
        return f"run `so101 setup {self.name}`"

    @property
    def is_measured(self) -> bool:
        """Whether it has a profile that was made under its present calibration."""
        if not self.profile_file.exists():
            return False
        return self.measured_with in ("", _digest(self.load_calibration()))

    def load_calibration(self) -> Calibration:
        if not self.calibration_file.is_file():
            raise RobotError(
                f"{self.name}'s calibration {self.calibration_file} has gone; {self.finish}"
            )
        return load_calibration(self.calibration_file)

    def profile(self) -> Path | None:
        """The file to control it by. A missing or outdated one costs accuracy, so it warns."""
        if not self.profile_file.exists():
            if self.role == "follower":
                logger.warning("%s has no profile yet; %s.", self.name, self.finish)
            return None
        if not self.is_measured:
            logger.warning("%s was calibrated after it was measured; %s.", self.name, self.finish)
        return self.profile_file

    def scene(self) -> Path | None:
        return self.scene_file if self.scene_file.exists() else None

    def require(self, role: str) -> None:
        if self.role != role:
            raise RobotError(f"{self.name} was set up as a {self.role}; name a {role} here")

    def model_for(self, given: str | None) -> str | None:
        """Its model, which one that is `given` must not contradict."""
        if given and self.model and spec_of(given).model != self.model:
            raise RobotError(
                f"{self.name} was set up as the model {self.model}, not {given}; leave the model "
                f"out, or {self.finish[:-1]} --model {given}`"
            )
        return given or self.model or None

    def measured(self) -> Self:
        """Note that its profile has just been measured."""
        return replace(self, measured_with=_digest(self.load_calibration())).saved()

    def saved(self) -> Self:
        self.folder.mkdir(parents=True, exist_ok=True)
        record = {"format": FORMAT, **asdict(self)}
        del record["name"]  # so that renaming the folder renames the robot
        with replacing(self.folder / RECORD) as draft:
            draft.write_text(yaml.safe_dump(record, sort_keys=False), encoding="utf-8")
        return self


def robot_names() -> list[str]:
    records = (home() / "robots").glob(f"*/{RECORD}")
    return sorted(file.parent.name for file in records)


def measured_robot_with(calibration: Calibration) -> Remembered | None:
    """The robot that has this calibration and a profile, if there is one."""
    for name in robot_names():
        with suppress(So101Error):  # whoever names it is told what is wrong with it
            robot = load_robot(name)
            if robot.profile_file.exists() and robot.measured_with == _digest(calibration):
                return robot
    return None


def _digest(calibration: Calibration) -> str:
    return hashlib.sha256(calibration.to_json().encode()).hexdigest()[:16]


def load_robot(name: str) -> Remembered:
    blank = Remembered(name)
    path = blank.folder / RECORD
    if not blank.exists:
        known = f"choose from {', '.join(robot_names())}, or " if robot_names() else ""
        raise RobotError(f"no robot is named {name!r} in {home()}; {known}{blank.finish}")

    def damaged(cause: object) -> RobotError:
        return RobotError(f"{path} is damaged ({cause}); delete it and {blank.finish}")

    try:
        record = read_yaml(path, MAX_BYTES)
    except yaml.YAMLError as error:
        raise damaged(" ".join(str(error).split())) from None
    if not isinstance(record, dict) or type(found := record.pop("format", None)) is not int:
        raise damaged("it has no `format`")
    if found > FORMAT:
        raise RobotError(f"{path} is of a later release (format {found}); upgrade so101-stack")
    kinds = {field.name: type(field.default) for field in fields(Remembered)[1:]}
    choices = {"role": [*FOLDERS], "model": ["", *MODELS]}
    for key, value in record.items():
        if type(value) is not kinds.get(key) or value not in choices.get(key, [value]):
            raise damaged(f"`{key}` cannot be {value!r}")
    return replace(blank, **record)
