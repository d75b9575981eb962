"""The other arm of a pair, as this one's guard sees it."""

import math

import numpy as np

from so101_description.clearance.checks import SLACK
from so101_description.clearance.scene import Scene
from so101_description.pair.board import POST, WAY_ROWS, Board, blank_post
from so101_description.pair.geometry import other_arm_of
from so101_description.pair.seat import Seat
from so101_description.robot import Matrix, RobotSpec, Vector
from so101_description.servo.reading import Reading
from so101_hardware.guard.states import GuardState

ROOM = 0.002  # [m] that the arms keep from each other, by the model
AHEAD = (0.04, 0.08, 0.12)  # [s] at which both are foreseen; a stop takes about the longest
SILENCE = 0.3  # [s] from an arm that was moving
MOVING = 0.2  # [rad/s] above the flicker of a servo's reported speed
LEAD = 0.3  # [s] from when both are ready, to the start of a path


class Partner:
    """Call `check` with every reading and `tell` after it, whatever the state."""

    def __init__(self, seat: Seat, spec: RobotSpec) -> None:
        self.seat, self._board, self._post = seat, Board(seat), blank_post()
        self._arm = other_arm_of(seat, spec)
        earlier = self._board.read()  # whatever that says happened before this run
        self._known_fault, self._known_silence = earlier["faulted_at"], earlier["time"]
        self._floor = -math.inf  # [m] the least room; an arm that has less may only gain
        self._is_faulted, self._has_heard, self._its_cause = False, False, ""
        self._answered = 0.0  # the other's `ready_at` that a start has been made with

    def check(self, reading: Reading, state: GuardState) -> str:
        """Why this arm must stop, if it must."""
        other, name = self._board.read(), self.seat.other_name
        # A further fault of the other's waits for this arm's reset, which must not swallow it.
        if other["faulted_at"] not in (0.0, self._known_fault) and not self._has_heard:
            self._known_fault, self._has_heard = other["faulted_at"], True
            self._its_cause = (
                f"{name} has stopped, because {other['reason'].decode(errors='ignore')}"
            )
            return self._its_cause
        age = reading.time - other["time"]
        was_moving = other["driven"] and np.abs(other["velocity"]).max() > MOVING
        if was_moving and age > SILENCE and other["time"] != self._known_silence:
            self._known_silence = other["time"]
            return f"{name}'s program fell silent while that arm was moving: look at both"
        if self._arm is None or not _is_driven(state):
            self._floor = -math.inf
            return ""
        speed = other["velocity"] * (0.0 <= age <= SILENCE)
        there = other["position"] + speed * age
        room = self._arm.nearest(reading.position, there).distance
        self._floor = min(max(self._floor, room - SLACK), ROOM)
        for time in AHEAD:
            near = self._arm.nearest(
                reading.position + time * reading.velocity, there + time * speed
            )
            if near.distance < self._floor:
                return f"{near.first} was about to meet {name}: move one of them away"
        return ""

    def tell(self, reading: Reading, state: GuardState, reason: str) -> None:
        """A fault that came from the other arm is not sent back."""
        post, is_faulted = self._post, state is GuardState.FAULT
        if is_faulted and not self._is_faulted and reason != self._its_cause:
            post["faulted_at"], post["reason"] = (
                reading.time,
                reason.encode()[: POST["reason"].itemsize],
            )
        elif not is_faulted:
            post["faulted_at"], self._has_heard = 0.0, False
        self._is_faulted = is_faulted
        post["time"], post["position"] = reading.time, reading.position
        post["velocity"], post["driven"] = reading.velocity, _is_driven(state)
        self._board.write(post)

    def announce(self, times: Vector, poses: Matrix) -> None:
        """The way that this arm is about to take, for the other to plan around. No rows end it."""
        travel = np.cumsum(np.abs(np.diff(poses, axis=0, prepend=poses[:1])).max(axis=1))
        rows = np.unique(np.searchsorted(travel, np.linspace(0, travel.max(initial=0), WAY_ROWS)))[
            1:
        ]
        self._post["way_times"] = 0.0
        self._post["way"][: len(rows)], self._post["way_times"][: len(rows)] = (
            poses[rows],
            times[rows],
        )
        self._board.write(self._post)

    def added_to(self, scene: Scene | None, now: float) -> Scene | None:
        """The scene with the other arm in it, for a plan."""
        return self._arm.added_to(scene, self._board.read(), now) if self._arm else scene

    def get_ready(self, time: float) -> None:
        """Say that this arm has waited since `time` to start a path together. 0 withdraws that."""
        self._post["ready_at"] = time

    def common_start(self) -> float | None:
        """When [s] both start, once the other is ready too."""
        other = float(self._board.read()["ready_at"])
        if other in (0.0, self._answered):
            return None
        self._answered = other
        return max(float(self._post["ready_at"]), other) + LEAD

    def close(self) -> None:
        """Leave word that this arm stays where it is."""
        post = self._post
        post["velocity"] = post["way_times"] = post["driven"] = post["ready_at"] = 0
        self._board.write(post)
        self._board.close()


def _is_driven(state: GuardState) -> bool:
    return state.moving or state is GuardState.PARKING
