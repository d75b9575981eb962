"""Reading any recording or target, whatever its format."""

from pathlib import Path

import numpy as np

from so101_description.robot import JOINT_COUNT, JOINT_NAMES, JointLimits, Matrix, Vector
from so101_estimation.logs.csv_log import read_csv
from so101_estimation.logs.log import ANGLES, Log, LogError
from so101_estimation.logs.units import Units, parse_units

BAG_SUFFIXES = (".mcap", ".db3")


def read_logs(
    path: str | Path,
    episode: int | None = None,
    units: str | None = None,
    limits: JointLimits | None = None,
    namespace: str | None = None,
) -> list[Log]:
    """Like `read_log`, but without `episode` a dataset gives all of its episodes."""
    return _read(Path(path), episode, parse_units(units), limits, namespace, only_one=False)


def read_log(
    path: str | Path,
    episode: int | None = None,
    units: str | None = None,
    limits: JointLimits | None = None,
    namespace: str | None = None,
) -> Log:
    """A CSV file, an episode of a LeRobot dataset or one arm of a rosbag, in radians.

    `units` is "rad", "deg" or "percent". `limits`, the calibrated ranges, converts LeRobot's
    units. `episode` and `namespace` are needed only where there is more than one.
    """
    return _read(Path(path), episode, parse_units(units), limits, namespace, only_one=True)[0]


def read_path(
    path: str | Path,
    episode: int | None = None,
    units: str | None = None,
    limits: JointLimits | None = None,
    namespace: str | None = None,
) -> tuple[Vector, Matrix]:
    """Any file that `read_log` takes, as a path: time from 0, and NaN for joints left out.

    Each joint follows its targets, else its goals, else its positions.
    """
    log = read_log(path, episode, units, limits, namespace)
    position = np.full((len(log), JOINT_COUNT), np.nan)
    for kind in reversed(ANGLES):
        if kind in log.columns:
            np.copyto(position, log.columns[kind], where=log.has(kind))
    blank = np.isnan(position) & ~np.isnan(position).all(axis=0)
    complete = np.flatnonzero(~blank.any(axis=1))
    # A recording may start before its target does, and end after it.
    span = slice(complete[0], complete[-1] + 1) if len(complete) else slice(None)
    time, position, blank = log.time[span], position[span], blank[span]
    if blank.any():
        row, joint = np.argwhere(blank)[0]
        raise LogError(
            f"{log.name}: {JOINT_NAMES[joint]}.target is empty at time {time[row]:g}; "
            "fill it in, or delete the target columns to follow the goals"
        )
    return time - time[0], position


def _read(
    path: Path,
    episode: int | None,
    units: Units | None,
    limits: JointLimits | None,
    namespace: str | None,
    only_one: bool,
) -> list[Log]:
    if not path.exists():
        raise LogError(f"{path} does not exist; give a CSV file, a LeRobot dataset or a rosbag")
    if (path / "meta" / "info.json").is_file():
        try:
            from so101_estimation.logs.lerobot import Dataset  # pyarrow is slow to import
        except ImportError as error:  # its newest releases refuse Ubuntu 24.04's NumPy
            raise LogError(
                f"reading {path} needs pyarrow ({error}); with NumPy 1, install 'pyarrow<22'"
            ) from error
        dataset = Dataset(path)
        if episode is None and only_one and len(dataset.episodes) > 1:
            raise LogError(
                f"{path} holds {len(dataset.episodes)} episodes; "
                f"choose --episode from {dataset.episode_list()}"
            )
        return dataset.read(dataset.episodes if episode is None else [episode], units, limits)
    if episode:
        raise LogError(f"{path} is not a LeRobot dataset, so it has no episodes; drop --episode")
    if path.suffix in BAG_SUFFIXES or (path / "metadata.yaml").is_file():
        from so101_estimation.logs.rosbag import read_bag

        return [read_bag(path, namespace)]
    if path.suffix == ".parquet" or path.name == "info.json":
        raise LogError(f"{path} is part of a LeRobot dataset; give the folder that holds meta/")
    if not path.is_file():
        raise LogError(
            f"{path} is neither a file, a LeRobot dataset (no meta/info.json) nor a rosbag "
            "(no metadata.yaml); give a CSV, .mcap or .db3 file, or one of those folders"
        )
    return [read_csv(path, units, limits)]
