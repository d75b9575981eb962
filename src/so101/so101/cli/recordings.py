"""The options and the reading shared by the commands that take targets or recordings."""

from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Annotated, Any

import typer

from so101.cli.options import CalibrationOption, ModelOption
from so101_description.robot import ModelError, spec_of
from so101_description.servo import profile_file
from so101_description.servo.profile import Profile
from so101_estimation.logs import Log, Side, Units, read_log, read_logs
from so101_estimation.logs.read import recordings_in
from so101_hardware.setup.calibration import Calibration, load_calibration

LogArgument = Annotated[
    Path, typer.Argument(help="A log CSV, a LeRobot dataset, a Parquet file or a rosbag.")
]
LogsArgument = Annotated[
    list[Path],
    typer.Argument(help="Log CSVs, Parquet files, folders of either, LeRobot datasets, rosbags."),
]
EpisodeOption = Annotated[int | None, typer.Option("--episode", help="Which episode of a dataset.")]
UnitsOption = Annotated[
    Units | None, typer.Option("--units", help="The unit of the file's angles.")
]
NamespaceOption = Annotated[str | None, typer.Option("--namespace", help="Which arm of a rosbag.")]
ColumnsOption = Annotated[
    list[str] | None,
    typer.Option(
        "--columns",
        metavar="HEADING=NAME,...",
        help='Say what headings mean, as in "stamp=time,cmd_*=goal,a=gripper". Repeatable.',
    ),
]
SideOption = Annotated[
    Side | None, typer.Option("--side", help="Which arm, in a recording of two.")
]
AccelerationOption = Annotated[
    int | None,
    typer.Option(
        "--acceleration",
        min=0,
        max=254,
        help="The firmware ramp's register during the recording: 0 is off, and LeRobot sets 254.",
    ),
]
PayloadOption = Annotated[
    float | None, typer.Option("--payload", help="The mass at the tool, in kg. Absent: fitted.")
]


@dataclass
class Reading:
    """The options that say how to read a target or a recording."""

    episode: EpisodeOption = None
    units: UnitsOption = None
    namespace: NamespaceOption = None
    columns: ColumnsOption = None
    side: SideOption = None

    @property
    def keywords(self) -> dict[str, Any]:
        """As `read_log` and `read_target` take them."""
        options = {field.name: getattr(self, field.name) for field in fields(Reading)}
        return options | {"columns": joined(self.columns)}


@dataclass
class Source(Reading):
    """Those, and the calibration and model of the arm that made the recording."""

    calibration: CalibrationOption = None
    model: ModelOption = None

    def read(self, path: Path) -> Log:
        return self._of_model(read_log(path, **self.keywords, calibration=self._calibration))

    def read_all(self, paths: Iterable[Path]) -> list[Log]:
        how = {**self.keywords, "calibration": self._calibration}
        return [self._of_model(log) for file in files_in(paths) for log in read_logs(file, **how)]

    def _of_model(self, log: Log) -> Log:
        if self.model and log.model and spec_of(self.model).xacro != spec_of(log.model).xacro:
            raise ModelError(f"{log.name} was recorded on the model {log.model}; leave --model out")
        return replace(log, model=self.model or log.model)

    @property
    def _calibration(self) -> Calibration | None:
        return None if self.calibration is None else load_calibration(self.calibration)


def joined(columns: list[str] | None) -> str | None:
    """Every --columns as one."""
    return ",".join(columns) if columns else None


def files_in(paths: Iterable[Path]) -> list[Path]:
    """The paths, with each plain folder replaced by the recordings in it."""
    return [file for path in paths for file in recordings_in(path)]


def profile_or_stock(path: Path | None, log: Log) -> Profile:
    return profile_file.profile_or_stock(path, log.model, log.voltage or 7.4)
