"""Jerk-limited motion towards a pose that may change at any time, by Ruckig."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from so101_controllers.targets.basic import Setpoint
from so101_controllers.targets.trajectories.limits import HEADROOM, MotionLimits, require_limit
from so101_description.extras import import_extra
from so101_description.robot import JOINT_COUNT, as_pose

_MEMORY = 10.0  # [s] of replaced motion that can still be sampled
_SURVEYED_POSES = 300


class OnlineTrajectory:
    """A target that `retarget` redirects without a jump in position, speed or acceleration.

    Where it will go is not known, so its speed and acceleration are cut to what the profile's
    torque allows in any pose. `limits.tool_speed` does not apply.
    """

    def __init__(self, start: ArrayLike, limits: MotionLimits, jerk: float = 40.0) -> None:
        require_limit("jerk", jerk)
        self._ruckig = import_extra("ruckig", "planning")
        self._limits, self._start = limits, as_pose(start)
        slowing = max(HEADROOM * _worst_slowing(limits), 1.0)
        self.speed, self.acceleration = limits.speed / slowing, limits.acceleration / slowing**2
        self._solver = self._ruckig.Ruckig(JOINT_COUNT)
        self._input = self._ruckig.InputParameter(JOINT_COUNT)
        self._input.max_velocity = [self.speed] * JOINT_COUNT
        self._input.max_acceleration = [self.acceleration] * JOINT_COUNT
        self._input.max_jerk = [jerk] * JOINT_COUNT
        self._pieces: list[tuple[float, Any]] = []  # start time, ruckig.Trajectory
        self.duration = 0.0  # until it comes to rest

    def retarget(self, time: float, end: ArrayLike) -> bool:
        """From `time` on, go to `end` and stop there. Give a time that no law has yet read.

        Returns False and keeps the old motion if the new one would leave the joints' range.
        """
        request, now = self._input, self.sample(time)
        request.target_position = self._limits.require_within(end, "the end").tolist()
        request.current_position = now.position.tolist()
        request.current_velocity = now.velocity.tolist()
        request.current_acceleration = now.acceleration.tolist()
        lower = np.minimum(self._limits.joints.lower, now.position) - 1e-9
        upper = np.maximum(self._limits.joints.upper, now.position) + 1e-9
        # Making joints arrive together can swing one wide; alone, each brakes as hard as it may.
        for together in (self._ruckig.Synchronization.Phase, self._ruckig.Synchronization.No):
            request.synchronization = together
            piece = self._ruckig.Trajectory(JOINT_COUNT)
            try:
                self._solver.calculate(request, piece)
            except self._ruckig.RuckigError:
                continue
            bounds = zip(piece.position_extrema, lower, upper, strict=True)
            if all(low <= seen.min and seen.max <= high for seen, low, high in bounds):
                while self._pieces and self._pieces[-1][0] >= time:
                    self._pieces.pop()
                self._pieces.append((time, piece))
                while len(self._pieces) > 1 and self._pieces[1][0] < time - _MEMORY:
                    del self._pieces[0]
                    self._start = np.array(self._pieces[0][1].at_time(0.0)[0])
                self.duration = time + piece.duration
                return True
        return False

    def sample(self, time: float) -> Setpoint:
        for began, piece in reversed(self._pieces):
            if time >= began + piece.duration:
                return Setpoint.at_rest(np.array(piece.at_time(piece.duration)[0]))
            if time >= began:
                return Setpoint(*np.array(piece.at_time(time - began)))
        return Setpoint.at_rest(self._start)


def _worst_slowing(limits: MotionLimits) -> float:
    """`slowing_for_torque` at full speed and acceleration, in the worst of many poses."""
    rng, model = np.random.default_rng(0), limits.model
    gravity, inertial = np.zeros((2, JOINT_COUNT))
    for q in rng.uniform(*limits.joints, (_SURVEYED_POSES, JOINT_COUNT)):
        held = model.gravity(q)
        velocity = limits.speed * rng.choice([-1.0, 1.0], JOINT_COUNT)
        swinging = np.abs(model.inverse_dynamics(q, velocity, 0.0 * q) - held)
        inertia = np.abs(model.mass_matrix(q)).sum(axis=1) + limits.profile.joints.inertia
        gravity = np.maximum(gravity, np.abs(held))
        inertial = np.maximum(inertial, inertia * limits.acceleration + swinging)
    speed = np.full((1, JOINT_COUNT), limits.speed)
    return limits.slowing_for_torque(gravity[None], inertial[None], speed)
