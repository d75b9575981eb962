"""`Pair`: two arms that know of each other."""

import math
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from so101.api.motion import Motion
from so101.api.robot import Robot
from so101.session.errors import HeldError
from so101.tasks.results import Teleoperated, Tracked
from so101_description.pair.seat import SIDES, Offset, PairError, left_from_right
from so101_description.robot import Matrix, Vector

if TYPE_CHECKING:
    from so101_hardware.virtual import VirtualArm

CHECK_PERIOD, LOOK_PERIOD = 0.02, 0.05  # [s] along two paths; and between looks at two motions
Result = TypeVar("Result")


class Pair:
    """Two `Robot`s on one clock. `connect_pair` makes one.

    Each plans around the other, and around the rest of a move that the other is making. Both stop
    if they are about to meet, and a fault in one is a fault in both. Each keeps its own base frame.
    Leaving a `with` block ends each arm's work as it would that of a single one.
    """

    left: Robot
    right: Robot
    offset: Offset  # x, y, z [m] and yaw [rad] of the right arm's base, in the left one's frame
    simulated: "tuple[VirtualArm, VirtualArm] | None"  # a virtual pair, to ask for its `truth`

    def __init__(
        self,
        arms: tuple[Robot, Robot],
        offset: Offset,
        simulated: "tuple[VirtualArm, VirtualArm] | None",
        stack: ExitStack,
    ) -> None:
        (self.left, self.right), self.offset, self.simulated = arms, offset, simulated
        self._arms, self._stack = arms, stack

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *details: Any) -> None:
        if kind is None:
            self.close()
        else:
            self.stop()
            self._stack.__exit__(kind, *details)

    def for_right(self, point: ArrayLike) -> Vector:
        """A point [m] of the left arm's base frame, in the right one's."""
        pose = left_from_right(self.offset)
        return (np.asarray(point, np.float64) - pose[:3, 3]) @ pose[:3, :3]

    def stop(self) -> None:
        """Hold both arms where they are."""
        for arm in self._arms:
            arm.stop()

    def reset(self) -> None:
        """Clear both arms' faults, once you have looked at them."""
        for arm in (*self._arms, self.left):  # the right one's fault may stop the left one anew
            arm.reset()

    def track(
        self,
        path: str | Path,
        speed: float = 1.0,
        episode: int | None = None,
        units: str | None = None,
        *,
        columns: Mapping[str, str] | str | None = None,
    ) -> tuple[Tracked, Tracked]:
        """Follow a recording of two arms, such as a dataset of `bi_so_follower`, in step.

        It is refused, before anything moves, if the arms would meet on the way.
        """
        how = {"speed": speed, "episode": episode, "units": units, "columns": columns}
        paths = [
            arm._caller.ask("read_path", source=Path(path).absolute(), side=side, **how)
            for arm, side in zip(self._arms, SIDES, strict=True)
        ]
        self._check_apart(*paths)
        return self._both(
            lambda n, arm: arm._do("track_together", {"path": paths[n], "wait": False})
        )

    def teleop(
        self, left_leader: str, right_leader: str, duration: float = math.inf, **options: Any
    ) -> tuple[Teleoperated, Teleoperated]:
        """Have each arm copy its leader: a robot's name from `so101 setup --leader`, or a port.

        `options` are those of `Robot.teleop`, for both.
        """
        from so101_hardware.setup.finding import leader_of, same_port  # slow to import
        from so101_hardware.setup.robots import robot_names

        leaders = [
            leader_of(one, None) if one in robot_names() else (one, None)
            for one in (left_leader, right_leader)
        ]
        if same_port(leaders[0][0], leaders[1][0]):
            raise PairError("both leaders are on one port; give each its own")
        for port, calibration in leaders:
            _try_leader(port, calibration)
        return self._both(lambda n, arm: arm.teleop(*leaders[n], duration, wait=False, **options))

    def close(self, park: bool = True) -> None:
        """Let motions finish; then fold one arm after the other, or leave both holding."""
        with self._stack:
            if park and self.left.is_open and self.right.is_open:
                for arm in self._arms:
                    with suppress(
                        HeldError
                    ):  # the other may be in its way, and will then have gone
                        arm.park()
            for arm in self._arms:
                self._stack.callback(arm.close, park)

    def _both(self, start: Callable[[int, Robot], Motion[Result]]) -> tuple[Result, Result]:
        """If one motion fails, the other is stopped."""
        try:
            motions = [start(side, arm) for side, arm in enumerate(self._arms)]
            while not all(motion.done for motion in motions):
                for motion in motions:
                    with suppress(TimeoutError):
                        motion.wait(LOOK_PERIOD)
            return motions[0].wait(), motions[1].wait()
        except BaseException:
            self.stop()
            raise

    def _check_apart(self, left: tuple[Vector, Matrix], right: tuple[Vector, Matrix]) -> None:
        from so101_description.pair.geometry import OtherArm  # slow to import

        specs = self.left.profile.spec, self.right.profile.spec
        other = OtherArm(*specs, left_from_right(self.offset), "the right arm")
        times = np.arange(0.0, max(left[0][-1], right[0][-1]) + CHECK_PERIOD, CHECK_PERIOD)
        poses = [
            np.transpose([np.interp(times, time, column) for column in rows.T])
            for time, rows in (left, right)
        ]
        for time, *both in zip(times, *poses, strict=True):
            if (near := other.nearest(*both)).distance < 0.0:
                raise PairError(
                    f"{time:.1f} s into the path, the left arm's {near}; see that the pair's "
                    "offset is that of the arms which made the recording"
                )


def _try_leader(port: str, calibration: str | None) -> None:
    """So that neither follower moves if one leader cannot be read."""
    from so101.tasks.leader import Leader  # slow to import
    from so101_hardware.setup.calibration import load_calibration

    with Leader(port, load_calibration(calibration, "leader") if calibration else None).reading():
        pass
