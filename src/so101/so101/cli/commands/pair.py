"""`so101 pair`: remember two arms as a pair, and move them together."""

import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import typer

from so101.api.pair import Pair
from so101.api.pairing import connect_pair
from so101.cli import destinations, options, recordings
from so101.cli.connection import Control
from so101.cli.signatures import expanded
from so101.session.output import agrees, emit
from so101_description.errors import So101Error
from so101_description.pair.seat import SIDES, Offset, as_offset
from so101_hardware.setup.pairs import RememberedPair

command = typer.Typer(
    no_args_is_help=True, help="Remember two arms as a pair, and move them together."
)
OffsetOption = Annotated[
    tuple[str, str, str, str] | None,
    typer.Option(
        "--offset",
        metavar="X Y Z YAW",
        help="Where the right arm's base is, seen from the left one's: metres forward, to the left "
        "and up, and its turn, as 180deg.",
    ),
]


@dataclass
class Both:
    """The options that name two arms."""

    pair: Annotated[
        str | None, typer.Option(metavar="NAME", help="From `pair add`. Absent: two virtual arms.")
    ] = None
    rehearse: Annotated[
        bool, typer.Option("--virtual", help="Rehearse on virtual arms that are like the pair's.")
    ] = False
    offset: OffsetOption = None
    model: options.ModelOption = None
    yes: options.YesOption = False
    as_json: options.JsonOption = False

    @property
    def virtual(self) -> bool:
        return self.rehearse or self.pair is None

    @contextmanager
    def open(self, control: Control) -> Iterator[Pair]:
        how = {"controller": control.controller, "gains": control.gains, "rate": control.rate}
        with connect_pair(
            self.pair,
            offset=self.offset and _offset(self.offset),
            virtual=self.virtual,
            model=self.model,
            like=control.like,
            **how,
        ) as pair:
            question = "Both arms are about to move. Is their reach clear?"
            if not (self.virtual or self.yes or agrees(question)):
                raise So101Error("nothing moved, because there was no yes; pass --yes to skip it")
            yield pair


def _offset(words: tuple[str, str, str, str]) -> Offset:
    return as_offset([*map(destinations.number, words[:3]), destinations.angle(words[3])])


@command.command()
def add(
    name: Annotated[str, typer.Argument(help="What to call the pair.")],
    left: Annotated[str, typer.Option(metavar="NAME", help="A robot from `so101 setup`.")],
    right: Annotated[str, typer.Option(metavar="NAME", help="Another.")],
    offset: OffsetOption = None,
    as_json: options.JsonOption = False,
) -> None:
    """Remember where two robots stand. Each then keeps clear of the other, in every command."""
    if offset is None:
        raise typer.BadParameter("say where the right arm stands", param_hint="--offset")
    pair = RememberedPair(name, (left, right), _offset(offset))
    pair.save()
    result = {"name": name, "left": left, "right": right, "offset": pair.offset}
    text = f"{left} and {right} are the pair {name}. To part them, delete {pair.file}."
    emit(result | {"file": str(pair.file)}, text, as_json)


@command.command()
@expanded
def track(
    both: Both,
    control: Control,
    target: Annotated[Path, typer.Argument(help="A dataset or CSV with left_ and right_ joints.")],
    speed: options.SpeedOption = 1.0,
    episode: recordings.EpisodeOption = None,
    units: recordings.UnitsOption = None,
    columns: recordings.ColumnsOption = None,
) -> None:
    """Follow a recording of two arms in step, and park."""
    with both.open(control) as pair:
        runs = pair.track(target, speed, episode, units, columns=recordings.joined(columns))
    result = {
        side: {"rms_mrad": run.rms_mrad, "max_mrad": run.max_mrad}
        for side, run in zip(SIDES, runs, strict=True)
    }
    line = "{}: {rms_mrad:.2f} mrad RMS, {max_mrad:.1f} mrad at worst"
    text = "\n".join(line.format(side, **score) for side, score in result.items())
    emit(result, text, both.as_json, both.virtual)


@command.command()
@expanded
def teleop(
    both: Both,
    control: Control,
    left_leader: Annotated[str, typer.Option(help="A leader from `so101 setup`, or its port.")],
    right_leader: Annotated[str, typer.Option(help="The other.")],
    delay: options.DelayOption = 0.0,
    duration: Annotated[
        float | None, typer.Option(help="Seconds to go on for. Absent: until Ctrl-C.")
    ] = None,
) -> None:
    """Have two arms follow two leaders until Ctrl-C, and park."""
    result = {}
    with suppress(KeyboardInterrupt), both.open(control) as pair:
        seconds = math.inf if duration is None else duration
        runs = pair.teleop(left_leader, right_leader, seconds, delay=delay)
        result = {side: run._asdict() for side, run in zip(SIDES, runs, strict=True)}
    emit(result, "Teleoperation has ended.", both.as_json, both.virtual)
