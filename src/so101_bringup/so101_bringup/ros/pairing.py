"""From the arguments of pair.launch.py to those of each arm."""

from dataclasses import replace

from so101_bringup.ros.arguments import Arguments
from so101_bringup.ros.processes import scratch
from so101_description.errors import So101Error
from so101_description.pair.seat import SIDE_BY_SIDE, SIDES, Seat, as_offset
from so101_hardware.setup.pairs import load_pair

ONE_ARM_ONLY = ("robot", "usb_port", "origin", "frame_prefix", "seat", "use_sim_time")


def both_arms(given: Arguments) -> list[Arguments]:
    """The frame `world` is the left arm's base."""
    if own := [name for name in ONE_ARM_ONLY if getattr(given, name) != getattr(Arguments, name)]:
        raise So101Error(f"{own[0]} is for one arm; name two with pair:=NAME, and leave it out")
    if given.hardware_type == "real" and not given.pair:
        raise So101Error("two real arms need pair:=NAME, from `so101 pair add`")
    pair = load_pair(given.pair) if given.pair else None
    typed = replace(given, origin=given.offset).mount if given.offset else None
    offset = as_offset(typed or (pair.offset if pair else SIDE_BY_SIDE))
    parent = "" if given.namespace == Arguments.namespace else given.namespace.strip("/")
    arms = []
    for n, side in enumerate(SIDES):
        arm = replace(
            given,
            robot=pair.robots[n] if pair else "",
            namespace=f"{parent}/{side}".strip("/"),
            origin=" ".join(map(str, offset)) if n else Arguments.origin,
            bag=given.bag and f"{given.bag}_{side}",
            use_rviz=given.use_rviz and not n,
        )
        arms.append(arm.with_robot() if pair else replace(arm, hardware_type="mujoco"))
    board = pair.seat(0).board if pair and arms[0].hardware_type == "real" else scratch() / "board"
    seats = (Seat(n, offset, str(board), arms[1 - n].spec.model) for n in (0, 1))
    return [replace(arm, seat=seat.to_json()) for arm, seat in zip(arms, seats, strict=True)]
