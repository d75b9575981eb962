"""`Robot`: the tasks, called across a process boundary."""

import math
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias, TypedDict, Unpack

from numpy.typing import ArrayLike

from so101.api.control import Angles
from so101.api.driving import Driving
from so101.api.messages import State
from so101.api.motion import waitable
from so101.tasks.results import (
    Drawn,
    Gripped,
    Guided,
    Learned,
    Played,
    Pressed,
    Sprung,
    Table,
    Teleoperated,
    Touch,
    Tracked,
)
from so101_description.released import forward
from so101_description.robot import Matrix, Vector
from so101_description.servo.profile import Profile

if TYPE_CHECKING:
    from so101.tasks.sequence_file import Sequence
    from so101_controllers.ik.tool_target import ToolTarget
    from so101_estimation.logs import Log
    from so101_hardware.setup.calibration import Calibration

# A file, a log, or the times [s] and rows of six angles [rad].
JointPath: TypeAlias = "str | Path | Log | tuple[ArrayLike, ArrayLike]"
File: TypeAlias = str | Path | None


class Planning(TypedDict, total=False):
    """What a planned move also takes."""

    margin: float  # [m] of room to keep all the way; 0.005 unless given
    timeout: float  # [s] after which the search gives up; 5 unless given
    leave_contact: bool  # whether to move out of an obstacle that the arm starts in


class Robot(Driving):
    """An arm whose loop runs in a process of its own, however busy the script is.

    `connect` makes one. Angles are in radians, in the order of `JOINT_NAMES`, and positions are in
    metres in the base's frame: x forward, y left, z up. Any thread may call any method, and
    motions run in the order in which they were called. With `wait=False` a motion returns a
    `Motion` as soon as it has begun or is queued. With `record` it also writes a log CSV.

    A call that is refused raises `So101Error` before anything moves. After a fault, every motion
    raises `FaultError` until `reset`. Ctrl-C and any uncaught exception stop the arm.

    Leaving a `with` block parks the arm and releases it, also after Ctrl-C, `sys.exit` or a
    refusal. After any other exception (a `CancelledError` too), a fault or the script's death, or
    with an object in the jaw, the arm is left holding.
    """

    def engage(self) -> None:
        """Turn torque on, and hold the arm where it is."""
        self._do("engage", {})

    def park(self, with_object: bool = False) -> None:
        """Fold the arm and turn its torque off. A later motion turns it on again.

        Raises:
            StoppedError: the way is blocked, or the jaw holds something and `with_object` is false.
        """
        self._do("park", locals())

    @waitable
    def move(
        self,
        pose: "str | Angles | ToolTarget",
        speed: float = 1.0,
        *,
        relative: bool = False,
        wait: bool = True,
        **planning: Unpack[Planning],
    ) -> State:
        """Go to "ready", "rest" or "zero", or to joint angles, clear of the table and the scene.

        `speed` [rad/s] is the fastest joint's, up to 4. Joints that are left out stay, as does a
        jaw that holds something on the way to a named pose. `relative` angles are changes.
        """
        return self._do("move", locals())

    @waitable
    def move_tool(
        self,
        position: ArrayLike,
        approach: ArrayLike | None = None,
        speed: float = 1.0,
        line: bool = False,
        *,
        rpy: ArrayLike | None = None,
        tolerance: float = 0.1,
        relative: bool = False,
        wait: bool = True,
        **planning: Unpack[Planning],
    ) -> State:
        """Take the tool to `position` [m], round any obstacle, or with `line` straight there.

        The fingers point along `approach`, where (0, 0, -1) is down; if the joints' range forbids
        that, they tilt by up to `tolerance` [rad], and it is said. Or the tool takes the whole
        orientation `rpy` [rad]. `speed` [rad/s] is the fastest joint's. A `relative` position is a
        shift along the base's axes, and the fingers then keep their tilt unless told otherwise.
        """
        return self._do("move_tool", locals())

    def plan(
        self,
        end: "str | Angles | ToolTarget",
        speed: float = 1.0,
        line: bool = False,
        **planning: Unpack[Planning],
    ) -> tuple[Vector, Matrix]:
        """The times [s] and rows of angles that a move to `end` would take. Nothing moves.

        For a place of the tool, give `ToolTarget.at(position, approach)`.
        """
        return self._caller.ask("plan", end=end, speed=speed, line=line, **planning)

    @waitable
    def track_tool(
        self,
        points: ArrayLike,
        approach: ArrayLike | None = None,
        tool_speed: float = 0.05,
        *,
        wait: bool = True,
    ) -> State:
        """Follow a Cartesian path: go to the first of `points` [m], and on through the others.

        They are joined by straight lines, so give many for a curve. The tool keeps to `tool_speed`
        [m/s] where it can, and rounds a corner by about a millimetre without stopping.
        """
        return self._do("track_tool", locals())

    @waitable
    def track(
        self,
        path: JointPath,
        speed: float = 1.0,
        episode: int | None = None,
        units: str | None = None,
        *,
        namespace: str | None = None,
        columns: Mapping[str, str] | str | None = None,
        side: str | None = None,
        stream: float | None = None,
        delay: float = 0.0,
        approach: ArrayLike | None = None,
        record: File = None,
        wait: bool = True,
    ) -> Tracked:
        """Move to a path's start and follow it, `speed` times as fast as it was given.

        `path` is a CSV, a LeRobot dataset (see `episode`), a rosbag (see `namespace`), a `Log`, or
        the times [s] and rows of six angles [rad]. `units` are a file's, if it does not say. With
        `stream` [Hz] it is sampled, no sample is seen early, and the arm trails it by `delay` [s].
        `columns` says which joint a heading means, as `{"base": "shoulder_pan"}`, and `side`
        chooses the "left" or "right" arm of a recording of two. A CSV of `time,x,y,z` is a path
        of the tool, along which the fingers point along `approach`, if that is given.
        """
        return self._do("track", locals())

    @waitable
    def learn_path(
        self,
        path: JointPath,
        repeats: int = 5,
        speed: float = 1.0,
        episode: int | None = None,
        units: str | None = None,
        *,
        namespace: str | None = None,
        columns: Mapping[str, str] | str | None = None,
        side: str | None = None,
        wait: bool = True,
    ) -> Learned:
        """Follow a path as `track` does, and `repeats` times more, bending it by each run's error.

        `arm.track((learned.time, learned.position))` then follows the best of them.
        """
        return self._do("learn_path", locals())

    @waitable
    def touch(
        self,
        direction: ArrayLike,
        distance: float,
        speed: float = 0.02,
        threshold: float = 1.5,
        retreat: bool = True,
        *,
        wait: bool = True,
    ) -> Touch | None:
        """Advance the tool along `direction` until it meets something. None if nothing is there.

        It goes `distance` [m] at most, at `speed` [m/s], and `threshold` [N] counts as a touch. It
        then goes back to its start, or without `retreat` rests where it is.
        """
        return self._do("touch", locals())

    @waitable
    def find_table(
        self,
        at: tuple[float, float] | None = None,
        highest: float = 0.04,
        lowest: float = -0.07,
        speed: float = 0.02,
        threshold: float = 1.5,
        *,
        wait: bool = True,
    ) -> Table:
        """Measure the table's height under `at` [m], or at three points for its tilt as well.

        The fingertips go down from `highest` to `lowest` [m]. The rest is as in `touch`.
        """
        return self._do("find_table", locals())

    @waitable
    def press(
        self,
        force: float = 3.0,
        at: tuple[float, float] = (0.2, 0.0),
        wipe: tuple[float, float] | None = None,
        speed: float = 0.03,
        duration: float = 2.0,
        *,
        wait: bool = True,
    ) -> Pressed:
        """Find the table under `at` [m], press down with `force` [N], and rise again.

        It presses for `duration` [s], or while it slides by `wipe` [m] and back at `speed` [m/s].
        """
        return self._do("press", locals())

    @waitable
    def draw(
        self,
        path: "File | Iterable[ArrayLike]" = None,
        at: tuple[float, float] = (0.21, 0.0),
        width: float | None = None,
        force: float = 2.0,
        *,
        text: str | None = None,
        turn: float = 0.0,
        tool_speed: float = 0.02,
        pen_length: float = 0.03,
        dry_run: bool = False,
        record: File = None,
        wait: bool = True,
    ) -> Drawn:
        """Find the paper by touch, and draw on it with the pen in the jaw, at `force` [N].

        `path` is an SVG or G-code file, or strokes, each rows of x and y [m] on a page; or give a
        `text`. It is `width` [m] wide about `at` [m], upright as seen from behind the base, and
        then turned by `turn` [rad]. The pen sticks out by `pen_length` [m] at most. In a `dry_run`
        nothing moves. `save_drawing` makes a picture of the result.
        """
        return self._do("draw", locals())

    @waitable
    def play(
        self,
        path: "str | Path | Sequence",
        speed: float = 1.0,
        repeats: int = 1,
        *,
        record: File = None,
        wait: bool = True,
    ) -> Played:
        """Check a sequence that `so101 ui` saved, and do its moves, grips and waits in order.

        `speed` [rad/s] is the fastest joint's.
        """
        return self._do("play", locals())

    @waitable
    def guide(
        self,
        duration: float | None = None,
        payload: float = 0.0,
        friction: float = 0.6,
        *,
        record: File = None,
        wait: bool = True,
    ) -> Guided:
        """Unfold the arm and let it float, so that you can move it by hand, and record the path.

        It lasts for `duration` [s] and two more in which to let go, or until `stop` or `cancel`,
        which also give the recording. `arm.track(guided.log)` replays it. `payload` [kg] is what
        the jaw will be given, and `friction` the share that is helped with. A scripted hand leads
        the virtual arm.
        """
        return self._do("guide", locals())

    @waitable
    def spring(
        self,
        stiffness: float | tuple[float, float, float] = 200.0,
        duration: float | None = None,
        *,
        damping: float | None = None,
        tool_frame: bool = False,
        max_force: float = 15.0,
        law: str = "impedance",
        wait: bool = True,
    ) -> Sprung:
        """Unfold the arm and hang its tool on a spring that you can push. It ends as `guide` does.

        `stiffness` [N/m] and `damping` [N s/m] are along the base's axes, or the tool's. It pushes
        back with `max_force` [N] at most. `law` is "impedance" or "admittance".
        """
        return self._do("spring", locals())

    @waitable
    def grip(
        self,
        force: float | None = None,
        speed: float = 0.02,
        *,
        mass: float | None = None,
        virtual_object: float | None = None,
        wait: bool = True,
    ) -> Gripped:
        """Close the jaw at `speed` [m/s] until each pad presses with `force` [N], or they meet.

        The force is 3 N unless given, or twice what `mass` [kg] needs. The grip lasts through
        every later motion until `open`. The virtual arm can be handed a `virtual_object` [m wide].
        """
        return self._do("grip", locals())

    @waitable
    def open(self, width: float, *, wait: bool = True) -> float:
        """Let go, and move the fingers `width` [m] apart. Returns the width that is read."""
        return self._do("open", locals())

    @waitable
    def pick_and_place(
        self,
        cube: ArrayLike,
        place: ArrayLike,
        size: float = 0.025,
        yaws: tuple[float, float] = (0.0, 0.0),
        *,
        wait: bool = True,
    ) -> State:
        """Grip a cube from above, carry it round the scene, set it down, and fold.

        `cube` and `place` [m] are where its centre is and is to be, `size` [m] is its edge, and
        `yaws` [rad] are its turn about z at the two places.
        """
        return self._do("pick_and_place", locals())

    @waitable
    def pick(
        self,
        cube: ArrayLike,
        size: float = 0.025,
        yaw: float = 0.0,
        leeway: float = 0.005,
        *,
        wait: bool = True,
    ) -> State:
        """The first half of `pick_and_place`: grip a cube from above, and lift it.

        The cube may be `leeway` [m] from where it is said to be, up to 0.02.
        """
        return self._do("pick", locals())

    @waitable
    def place(
        self, place: ArrayLike, size: float = 0.025, yaw: float = 0.0, *, wait: bool = True
    ) -> State:
        """The second half: set the cube that the jaw holds down at `place` [m], and fold."""
        return self._do("place", locals())

    @waitable
    def teleop(
        self,
        leader_port: str,
        leader_calibration: "str | Path | Calibration | None" = None,
        duration: float = math.inf,
        delay: float = 0.0,
        *,
        floating: bool = False,
        feedback: float = 0.0,
        leader_profile: str | Path | Profile | None = None,
        record: File = None,
        wait: bool = True,
    ) -> Teleoperated:
        """Copy a leader arm for `duration` [s], or until `stop`. While it is lost, the arm holds.

        The arm first moves slowly to the leader's pose, and then trails it by `delay` [s]. A
        `floating` leader carries its own weight. With `feedback`, it also pushes back with that
        share of the arm's contact and grip force, and contact then does not stop the arm. `stop`
        holds the arm at once, but returns only when such a leader has sunk to rest, within 4 s.
        """
        return self._do("teleop", locals())

    def identify(
        self, seconds: float | None = None, payload: float | None = None, *, record: File = None
    ) -> Profile:
        """Measure the arm: move it through its whole reach for up to `seconds`, and fit a profile.

        `payload` [kg] is what the tool carries, if that is known. The arm holds during the fit,
        and goes on with the profile that it has: give the new one to `save_profile` or `connect`.

        Raises:
            So101Error: the fit failed, or does not predict motion that it did not see.
        """
        from so101.tasks.identify import DEFAULT_SECONDS, Conditions, fit_and_validate  # slow

        given, seconds = (
            Conditions(payload=payload),
            DEFAULT_SECONDS if seconds is None else seconds,
        )
        recording = self._do("identify", {"seconds": seconds, "record": record})
        return fit_and_validate(recording, self.profile, given).profile


__getattr__ = forward(__name__)
