"""Remembered pairs: two robots, and where the right one stands as seen from the left."""

from dataclasses import dataclass
from pathlib import Path

import yaml

from so101_description.errors import So101Error
from so101_description.files import read_yaml, replacing
from so101_description.pair.seat import Offset, PairError, Seat, as_offset
from so101_description.robot import spec_of
from so101_hardware.setup.robots import MAX_BYTES, NAME, home, load_robot

FORMAT = 1


@dataclass(frozen=True)
class RememberedPair:
    name: str
    robots: tuple[str, str]  # the left and the right
    offset: Offset

    @property
    def file(self) -> Path:
        return _file_of(self.name)

    def seat(self, side: int, shared: bool = True) -> Seat:
        """Unless `shared`, as in a rehearsal, it hears nothing of the other arm."""
        try:
            other = load_robot(self.robots[1 - side])
        except So101Error as error:
            raise PairError(
                f"the pair {self.name} is broken: {error}, or delete {self.file}"
            ) from None
        board = home() / "boards" / "+".join(self.robots)
        return Seat(side, self.offset, str(board) if shared else None, other.model or None)

    def save(self) -> None:
        if self.robots[0] == self.robots[1]:
            raise PairError(f"{self.robots[0]} cannot be both arms of a pair")
        for robot in map(load_robot, self.robots):
            robot.require("follower")
            if spec_of(robot.model).base:
                raise PairError(f"{robot.name} is on wheels, so it has no fixed place in a pair")
            if (other := pair_with(robot.name)) and other.name != self.name:
                raise PairError(
                    f"{robot.name} is in the pair {other.name}; delete {other.file} first"
                )
        left, right = self.robots
        record = {"format": FORMAT, "left": left, "right": right, "offset": list(self.offset)}
        self.file.parent.mkdir(parents=True, exist_ok=True)
        with replacing(self.file) as draft:
            draft.write_text(yaml.safe_dump(record, sort_keys=False), encoding="utf-8")


def pair_names() -> list[str]:
    return sorted(
        file.stem for file in (home() / "pairs").glob("*.yaml") if NAME.fullmatch(file.stem)
    )


def load_pair(name: str) -> RememberedPair:
    if not (file := _file_of(name)).is_file():
        known = f"choose from {', '.join(pair_names())}, or " if pair_names() else ""
        raise PairError(f"no pair is named {name!r}; {known}run `so101 pair add {name}`")
    try:
        record = read_yaml(file, MAX_BYTES)
        if record["format"] != FORMAT:
            raise ValueError(f"its format is {record['format']}, and this version reads {FORMAT}")
        robots = str(record["left"]), str(record["right"])
        return RememberedPair(name, robots, as_offset(record["offset"]))
    except (yaml.YAMLError, KeyError, TypeError, ValueError, PairError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else " ".join(str(error).split())
        raise PairError(f"{file} is damaged ({cause}); delete it, and add the pair again") from None


def pair_with(robot: str) -> RememberedPair | None:
    return next((pair for pair in map(load_pair, pair_names()) if robot in pair.robots), None)


def seat_of(robot: str, shared: bool = True) -> Seat | None:
    """A remembered robot's place in its pair, if it is in one."""
    pair = pair_with(robot)
    return pair.seat(pair.robots.index(robot), shared) if pair else None


def _file_of(name: str) -> Path:
    if not NAME.fullmatch(name):
        raise PairError(f"{name!r} cannot be a pair's name; give up to 64 letters, digits, _ and -")
    return home() / "pairs" / f"{name}.yaml"
