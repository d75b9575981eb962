"""What the tasks return. A script imports these, so nothing here is slow to import."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from so101_description.robot import ARM, Matrix, Vector

if TYPE_CHECKING:
    from so101_estimation.logs import Log


class Tracked(NamedTuple):
    """A path that was followed. Errors are of the readings, over the five arm joints."""

    rms_mrad: float
    max_mrad: float
    log: "Log"

    @property
    def joint_rms_mrad(self) -> Vector:
        """Of each of the six joints."""
        error = self.log.column("position") - self.log.column("target")
        return 1000.0 * np.sqrt(np.mean(error**2, axis=0))


class Learned(NamedTuple):
    """A path that was bent by the errors of its own runs."""

    time: Vector  # [s] of the best run's path
    position: Matrix  # [rad] its rows
    rms_mrad: list[float]  # of each run, from the plain one on


class Touch(NamedTuple):
    """Where a guarded move met something."""

    point: Vector  # [m] the tool point, in the base frame
    joints: Vector  # [rad]
    force: float  # [N] against the move, as estimated


class Table(NamedTuple):
    """The table, as the fingertips found it."""

    table_height: float  # [m] in the base frame
    tilt_deg: float | None  # None if one point was touched
    points: Matrix  # [m] a row for each touch


class Pressed(NamedTuple):
    """A press or a wipe. Forces are as estimated."""

    force: float  # [N] on average
    force_rms_error: float  # [N]
    point: Vector  # [m] where the tool met the table


class Drawn(NamedTuple):
    """A drawing, by the encoders. After a dry run nothing is `drawn`, and the figures are None."""

    asked: list[Matrix]  # [m] rows of x and y for each stroke, in the base frame and in order
    drawn: list[Matrix]  # [m] the same, as the tool went
    length: float  # [m] of all the strokes
    duration_s: float  # with the search for the paper
    rms_mm: float | None = None  # from the lines that were asked for
    max_mm: float | None = None
    force: float | None = None  # [N] on average, as estimated
    tilt_deg: float | None = None  # of the paper
    virtual: bool = False


class Played(NamedTuple):
    """A sequence that was played to its end."""

    steps: int
    duration_s: float
    empty_grips: int  # in which the jaw closed on nothing


class Gripped(NamedTuple):
    """What the jaw closed on."""

    state: str  # "holding" or "empty"
    width: float  # [m] between the pads
    force: float | None  # [N] of each pad; None if the jaw is empty

    @property
    def holding(self) -> bool:
        return self.state == "holding"


class Guided(NamedTuple):
    """A motion that a hand showed. `track` replays its log."""

    log: "Log"

    @property
    def range_rad(self) -> float:
        """The furthest that any arm joint was moved."""
        return float(np.ptp(self.log.column("position")[:, ARM], axis=0).max())


class Sprung(NamedTuple):
    """What a hand did to the tool while it hung on a spring."""

    furthest_mm: float
    peak_force: float  # [N] as estimated
    most_stable_stiffness: float  # [N/m] the stiffest spring that this arm can render


class Teleoperated(NamedTuple):
    """The follower's readings against the leader's, since it first caught up."""

    engaged_after_s: float | None  # None if it never did, as are the errors
    followed_s: float
    leader_losses: int
    cycles: int
    overruns: int
    rms_mrad: float | None = None
    max_mrad: float | None = None


class Driven(NamedTuple):
    """A base's run along a path. Poses are rows of x and y [m] and yaw [rad], one a cycle."""

    rms_cm: float  # how far `pose` strayed from the path
    max_cm: float
    length: float  # [m] of the path, and of the way to its start
    time: Vector  # [s]
    pose: Matrix  # as estimated, by the wheels and by any IMU and markers
    odometry: Matrix  # by the wheels alone
    stray: Vector  # [m] of `pose`; NaN on the way to the path's start
    speed: Vector  # [m/s]
    path: Matrix  # the rows of x and y that were asked
    began: float  # [s] when `time` was 0, on the clock of `State.time`
