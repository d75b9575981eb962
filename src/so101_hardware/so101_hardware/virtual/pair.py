"""Two virtual arms in one world, which is in the left one's base frame."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from so101_description.pair.seat import Offset
from so101_description.robot import spec_of
from so101_hardware.virtual.arm import VirtualArm
from so101_hardware.virtual.arms import rehearsal_arm
from so101_hardware.virtual.ports import LockStepPort
from so101_hardware.virtual.world import World


def virtual_pair(
    offset: Offset,
    world: World | None = None,
    left: Mapping[str, Any] | None = None,
    right: Mapping[str, Any] | None = None,
) -> tuple[VirtualArm, VirtualArm]:
    """`left` and `right` are each arm's options for `rehearsal_arm`."""
    left, right = {"seed": 0, **(left or {})}, {"seed": 1, **(right or {})}
    profile = right.get("profile")
    spec = profile.as_model(right.get("model")).spec if profile else spec_of(right.get("model"))
    first = rehearsal_arm(**left, world=replace(world or World(), neighbour=(spec.model, offset)))
    return first, rehearsal_arm(**right, beside=first)


class SharedClockPort(LockStepPort):
    """For one of two arms in lock-step: time also passes while the other's user waits."""

    def now(self) -> float:
        self._now = max(self._now, self.arm.time)
        return self._now
