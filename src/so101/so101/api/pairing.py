"""`connect_pair`: from what a script names to a `Pair`."""

import tempfile
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

from so101.api.connecting import connect, fill_in
from so101.api.pair import Pair
from so101.session.output import say
from so101_description.pair.seat import SIDE_BY_SIDE, Offset, PairError, Seat, as_offset
from so101_description.servo.profile import Profile

if TYPE_CHECKING:
    from so101_hardware.virtual import VirtualArm, World

VIRTUAL = "No ports were given, so these are two virtual arms. No real arm is touched."


def connect_pair(
    pair: str | None = None,
    *,
    left: Mapping[str, Any] | None = None,
    right: Mapping[str, Any] | None = None,
    offset: ArrayLike | None = None,
    virtual: bool = False,
    world: "World | None" = None,
    **options: Any,
) -> Pair:
    """Open two arms. Without a name or ports they are virtual, in one world, and in real time.

    Args:
        pair: A name from `so101 pair add`.
        left: Options of `connect` for that arm alone, such as `{"port": "/dev/ttyACM0"}`.
        right: The same for the other.
        offset: The right arm's base in the left one's frame: x, y, z [m] and yaw [rad]. Absent: the
            named pair's. Virtual arms stand side by side, 0.4 m apart.
        virtual: Whether to rehearse on virtual arms that are made like the pair's.
        world: What surrounds the virtual arms, in the left one's frame. It also makes them virtual.
        options: Those of `connect`, for both arms.

    Raises:
        So101Error: a port, a file or an argument cannot be used.
    """
    from so101_hardware.setup.finding import same_port  # slow to import
    from so101_hardware.setup.pairs import load_pair

    sides, board = [{**options, **(side or {})} for side in (left, right)], None
    if pair is not None:
        known = load_pair(pair)
        sides = [{"robot": name, **side} for name, side in zip(known.robots, sides, strict=True)]
        offset, board = known.offset if offset is None else offset, known.seat(0).board
    virtual = virtual or world is not None
    for side in sides:
        if name := side.pop("robot", None):
            fill_in(side, name, virtual)
    ports = [side["port"] for side in sides if side.get("port")]
    if len(ports) == 1 or (ports and virtual):
        raise PairError("give a port for each arm, or none for two virtual ones")
    if ports and same_port(*ports):
        raise PairError("both arms are on one port; give each its own")
    if ports and offset is None:
        raise PairError("give the `offset`, which says where the right arm stands")
    place = as_offset(SIDE_BY_SIDE if offset is None else offset)

    with ExitStack() as stack:
        simulated = None if ports else _serve(stack, place, world, sides)
        if simulated or board is None:
            folder = stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
            board = str(Path(folder) / "board")
        models = [*map(_model, sides)]
        arms = []
        for n, side in enumerate(sides):
            side["seat"] = Seat(n, place, board, models[1 - n], bool(simulated))
            arms.append(stack.enter_context(connect(**side)))
        return Pair((arms[0], arms[1]), place, simulated, stack.pop_all())


def _model(side: Mapping[str, Any]) -> str | None:
    profile = _profile(side)
    return side.get("model") or (profile.spec.model if profile else None)


def _profile(side: Mapping[str, Any]) -> Profile | None:
    from so101_description.servo.profile_file import load_profile  # slow to import

    profile = side.get("profile")
    return load_profile(profile) if isinstance(profile, str | Path) else profile


def _serve(
    stack: ExitStack, offset: Offset, world: "World | None", sides: list[dict[str, Any]]
) -> "tuple[VirtualArm, VirtualArm]":
    """Two virtual arms, each behind a port that becomes its side's."""
    from so101_hardware.setup.calibration import load_calibration  # slow to import
    from so101_hardware.virtual import PtyServer
    from so101_hardware.virtual.pair import virtual_pair

    def shape(side: Mapping[str, Any]) -> dict[str, Any]:
        file = side.get("calibration")
        calibration = load_calibration(file) if isinstance(file, str | Path) else file
        return {"calibration": calibration, "profile": _profile(side), "model": _model(side)}

    say(VIRTUAL)
    arms = virtual_pair(offset, world, *map(shape, sides))
    for side, arm in zip(sides, arms, strict=True):
        side["port"] = stack.enter_context(PtyServer(arm)).path
    return arms
