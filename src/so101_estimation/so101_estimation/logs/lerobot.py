"""LeRobot datasets, v2.x and v3.0: `action` is the goal and `observation.state` the position."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from so101_description.robot import JOINT_COUNT, JOINT_NAMES, JointLimits, Matrix, Vector
from so101_description.servo.profile import LEROBOT_SETTINGS
from so101_estimation.logs import checks
from so101_estimation.logs.log import Log, LogError, check_row_count
from so101_estimation.logs.units import (
    Units,
    are_lerobot_degrees,
    from_lerobot_degrees,
    from_percent,
)

FEATURES = {"goal": "action", "position": "observation.state"}
LIFT, ELBOW = JOINT_NAMES.index("shoulder_lift"), JOINT_NAMES.index("elbow_flex")
OLD_ZERO_RANGE_DEG = (-30.0, 210.0)  # what those two joints can read under the old calibration


class _Episode(NamedTuple):
    name: str
    time: Vector
    columns: dict[str, Matrix]  # in the dataset's own units

    def place(self, row: int) -> str:
        return f"{self.name}, frame {row}"


class Dataset:
    """A dataset's folder. Its episodes are found in the data itself, so partial copies work."""

    def __init__(self, root: Path) -> None:
        self.root = root
        info_path = root / "meta" / "info.json"
        try:
            info = json.loads(info_path.read_text(encoding="utf-8-sig"))
            version = str(info["codebase_version"])
            self._names = {
                kind: _feature_names(info["features"][feature])
                for kind, feature in FEATURES.items()
                if feature in info["features"]
            }
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise LogError(
                f"{info_path} is not a LeRobot dataset's description ({error!r}); "
                "download the dataset again"
            ) from None
        if not version.startswith(("v2.", "v3.")):
            raise LogError(f"{root} is a LeRobot {version} dataset; convert it to v2.1 or v3.0")
        self._joints = {kind: _joint_columns(names) for kind, names in self._names.items()}
        if not self._joints or not all(self._joints.values()):
            raise LogError(
                f"{root} is not a recording of one SO-101: its action and observation.state name "
                f"{list(self._names.values())}, and need names such as 'shoulder_pan.pos'"
            )
        self._files: dict[int, list[Path]] = {}
        for path in sorted(root.glob("data/**/*.parquet")):
            with _parquet_errors(path):
                indices = pq.ParquetFile(path).read(["episode_index"])["episode_index"]
            for episode in indices.unique().to_pylist():
                self._files.setdefault(episode, []).append(path)
        if not self._files:
            raise LogError(f"{root} has no frames in data/; download that folder too")
        self.episodes = sorted(self._files)

    def read(
        self, episodes: list[int], units: Units | None, limits: JointLimits | None
    ) -> list[Log]:
        """Some episodes, in radians. Without `units`, only data that must be degrees is read."""
        for episode in episodes:
            if episode not in self._files:
                raise LogError(
                    f"{self.root} has no episode {episode}; "
                    f"choose --episode from {self.episode_list()}"
                )
        raw = [self._read_episode(episode) for episode in episodes]
        kind = "position" if "position" in self._joints else "goal"
        sample = np.concatenate([episode.columns[kind] for episode in raw])
        if units is None and not are_lerobot_degrees(sample):
            raise LogError(
                f"{self.root} stores no unit, and its values ({np.nanmin(sample):.4g} to "
                f"{np.nanmax(sample):.4g}) fit more than one; add --units percent (LeRobot's "
                "default before 0.4.4), --units deg (its default since) or --units rad"
            )
        old_zeros = self._names[kind][0].startswith("main_") and _fits_old_zeros(sample)
        return [_convert(episode, units or Units.DEG, limits, old_zeros) for episode in raw]

    def episode_list(self) -> str:
        """Such as "0 to 6, 9"."""
        runs = np.split(self.episodes, np.flatnonzero(np.diff(self.episodes) > 1) + 1)
        return ", ".join(f"{run[0]} to {run[-1]}" if len(run) > 1 else f"{run[0]}" for run in runs)

    def _read_episode(self, episode: int) -> _Episode:
        name = f"{self.root}, episode {episode}"
        paths = self._files[episode]
        wanted = ["timestamp", *(FEATURES[kind] for kind in self._joints)]
        columns = {}
        with _parquet_errors(paths[0]):
            table = pq.read_table(paths, columns=wanted, filters=[("episode_index", "=", episode)])
            check_row_count(len(table), name)
            time = table["timestamp"].to_numpy().astype(float)
            for kind, joints in self._joints.items():
                flat = table[FEATURES[kind]].combine_chunks().flatten()
                values = flat.to_numpy(zero_copy_only=False)
                values = values.reshape(len(time), len(self._names[kind]))
                columns[kind] = np.full((len(time), JOINT_COUNT), np.nan)
                columns[kind][:, list(joints)] = values[:, list(joints.values())]
        result = _Episode(name, time, columns)
        checks.check_time(time, result.place)
        for kind, joints in self._joints.items():
            checks.check_finite(columns[kind], list(joints), result.place)
        return result


def _convert(episode: _Episode, units: Units, limits: JointLimits | None, old_zeros: bool) -> Log:
    columns = {}
    for kind, values in episode.columns.items():
        if units is Units.DEG and old_zeros:  # the arm stretched out flat was zero
            values[:, LIFT] = 90 - values[:, LIFT]
            values[:, ELBOW] -= 90
        checks.check_range(values, units, episode.place)
        if units is Units.DEG:
            values = from_lerobot_degrees(values, limits)
        elif units is Units.PERCENT:
            values = from_percent(values, limits, episode.name)
        columns[kind] = values
    return Log(episode.time, columns, LEROBOT_SETTINGS, name=episode.name)


def _fits_old_zeros(values: Matrix) -> bool:
    """False for a dataset that kept the old names after its angles were converted."""
    low, high = OLD_ZERO_RANGE_DEG
    angles = values[:, [LIFT, ELBOW]]
    return not ((angles < low) | (angles > high)).any()


def _feature_names(feature: dict[str, Any]) -> list[str]:
    names = feature.get("names") or []
    if isinstance(names, dict):  # {"motors": [...]}
        names = [name for group in names.values() for name in group]
    return [str(name) for name in names]


def _joint_columns(names: list[str]) -> dict[int, int]:
    """Joint index to column, leaving out telemetry such as `gripper.load`."""
    stems = [name.lower().removeprefix("main_").removesuffix(".pos") for name in names]
    return {joint: stems.index(name) for joint, name in enumerate(JOINT_NAMES) if name in stems}


@contextmanager
def _parquet_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, KeyError, ValueError) as error:
        reason = str(error).splitlines()[0]
        raise LogError(
            f"{path} does not hold the frames that meta/info.json describes ({reason}); "
            "download it again, with `git lfs pull` if the dataset is a Git clone"
        ) from None
