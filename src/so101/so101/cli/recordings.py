"""The options and the reading shared by the commands that analyse recordings."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import typer

from so101.cli.options import CalibrationOption
from so101_description.robot import JointLimits
from so101_description.servo.profile import Profile, stock_profile
from so101_description.servo.profile_file import load_profile
from so101_estimation.logs import Log, Units, read_log, read_logs
from so101_hardware.setup.calibration import load_calibration

LogArgument = Annotated[Path, typer.Argument(help="A log CSV, a LeRobot dataset or a rosbag.")]
LogsArgument = Annotated[
    list[Path], typer.Argument(help="Log CSVs or folders of them, LeRobot datasets, rosbags.")
]
EpisodeOption = Annotated[int | None, typer.Option("--episode", help="Which episode of a dataset.")]
UnitsOption = Annotated[
    Units | None, typer.Option("--units", help="The unit of the file's angles.")
]
NamespaceOption = Annotated[str | None, typer.Option("--namespace", help="Which arm of a rosbag.")]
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
class Source:
    """The options that say how to read a recording."""

    calibration: CalibrationOption = None
    episode: EpisodeOption = None
    units: UnitsOption = None
    namespace: NamespaceOption = None

    def read(self, path: Path) -> Log:
        return read_log(path, self.episode, self.units, self._limits, self.namespace)

    def read_all(self, paths: Iterable[Path]) -> list[Log]:
        how = self.episode, self.units, self._limits, self.namespace
        return [log for file in files_in(paths) for log in read_logs(file, *how)]

    @property
    def _limits(self) -> JointLimits | None:
        """The ranges that LeRobot's units refer to."""
        return None if self.calibration is None else load_calibration(self.calibration).limits


def files_in(paths: Iterable[Path]) -> list[Path]:
    """The paths, with each plain folder replaced by its CSV files."""
    return [file for path in paths for file in _files_in(path)]


def _files_in(path: Path) -> list[Path]:
    """The CSV files of a plain folder; anything else stands for itself."""
    if not path.is_dir() or (path / "meta").is_dir() or (path / "metadata.yaml").is_file():
        return [path]
    return sorted(file for file in path.iterdir() if file.suffix.lower() == ".csv") or [path]


def profile_or_stock(path: Path | None, log: Log) -> Profile:
    return stock_profile(log.voltage or 7.4) if path is None else load_profile(path)
