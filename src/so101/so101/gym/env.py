"""What the tasks share: the spaces, the step, and the choice of arm."""

import math
from abc import ABC, abstractmethod
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

import gymnasium
import numpy as np
from numpy.typing import ArrayLike, NDArray

from so101.gym.arms import RATE, Connected, Simulated
from so101_description.clearance.scene import Shape
from so101_description.errors import So101Error
from so101_description.model.dynamics import ArmModel
from so101_description.robot import ARM, JOINT_COUNT, JointLimits, Vector
from so101_description.servo.profile import Profile
from so101_description.servo.profile_file import load_profile
from so101_hardware.setup.calibration import Calibration, load_calibration
from so101_hardware.virtual import World

STRIDE = 0.05  # [rad] by which an action of 1 moves a goal: 1.5 rad/s
# [rad] from a reading to its goal. These keep within the guard's limits on torque and on the jaw.
MOST_GAP = np.array([0.2, 0.2, 0.2, 0.2, 0.2, 0.075])
LARGEST = 10.0  # of any value of an observation
RED = (217.0, 40.0, 30.0)

Observation = NDArray[np.float32]


class ArmEnv(gymnasium.Env[Observation, ArrayLike], ABC):
    """An action moves the six goals. They stay within `box`, and where `allows` lets the tool go.

    Args:
        profile: The owner's arm, from `so101 identify`. Absent: the typical one.
        randomize: Whether each episode draws its servos from the ranges of real ones, about the
            profile if there is one. Absent: only without a profile.
        port: The serial port of an arm to run on, in real time and behind its guard.
        robot: Instead of that, the name of a robot from `so101 setup`.
        calibration: A LeRobot calibration file or its id.
        render_mode: "rgb_array" makes `render` draw the arm.
        model: The kind of robot, as `so101.connect` takes it.
        options: For an arm on a port, more of `so101.connect`'s. The controller is "direct".
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": RATE}  # noqa: RUF012 (Gymnasium's)
    box: ClassVar[JointLimits]  # [rad]
    thing: ClassVar[Shape]  # what is drawn at the task's point

    def __init__(
        self,
        profile: str | Path | Profile | None = None,
        randomize: bool | None = None,
        port: str | None = None,
        robot: str | None = None,
        calibration: str | Path | Calibration | None = None,
        render_mode: str | None = None,
        model: str | None = None,
        **options: Any,
    ) -> None:
        self.arm: Simulated | Connected
        if port is not None or robot is not None:
            if randomize:
                raise So101Error("only a simulated arm can be randomized; leave `randomize` out")
            named = {"port": port, "robot": robot, "profile": profile, "calibration": calibration}
            self.arm = Connected(named | {"model": model} | options)
        elif options:
            raise So101Error(
                f"the simulated arm takes no `{min(options)}`; it takes profile, randomize, "
                "calibration, model and render_mode, and the options of `connect` need `port` or "
                "`robot`"
            )
        else:
            if isinstance(calibration, str | Path):
                calibration = load_calibration(calibration)
            profile = load_profile(profile) if isinstance(profile, str | Path) else profile
            drawn = profile is None if randomize is None else randomize
            self.arm = Simulated(calibration, profile, drawn, model)
        self.render_mode = render_mode
        self._stage: Any = None
        self.action_space = gymnasium.spaces.Box(-1.0, 1.0, (JOINT_COUNT,), np.float32)
        size = 3 * JOINT_COUNT + 6
        self.observation_space = gymnasium.spaces.Box(-LARGEST, LARGEST, (size,), np.float32)

    @abstractmethod
    def begin(self, options: dict[str, Any]) -> tuple[Vector, World]:
        """Draw an episode: the arm's first pose [rad], and what surrounds a simulated one."""

    @abstractmethod
    def judge(self, tool: Vector) -> tuple[Vector, float, bool]:
        """Where [m] the task's point is, the reward, and whether the task is done."""

    def allows(self, goal: Vector) -> bool:
        return True

    def tool_at(self, position: Vector) -> Vector:
        return self._model.tool_position(position)

    @cached_property
    def _model(self) -> ArmModel:
        return ArmModel(spec=self.arm.spec)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed)
        pose, world = self.begin(options or {})
        lower, upper = self.arm.start(pose, world, self.np_random)
        self._lower, self._upper = np.maximum(lower, self.box[0]), np.minimum(upper, self.box[1])
        self.goal, self.position = pose.clip(lower, upper), self.arm.read()
        observation, _, info = self._observe(self.position)
        return observation, info

    def step(self, action: ArrayLike) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        change = np.asarray(action, np.float64)
        if change.shape != (JOINT_COUNT,) or not math.isfinite(change.dot(change)):
            raise So101Error(f"an action is {JOINT_COUNT} numbers from -1 to 1, not {change}")
        before, least, most = self.position, np.minimum, np.maximum
        goal = self.goal + STRIDE * least(most(change, -1.0), 1.0)
        goal = least(most(goal, before - MOST_GAP), before + MOST_GAP)
        goal = least(most(goal, self._lower), self._upper)
        if not self.allows(goal):
            goal[ARM] = self.goal[ARM]
        self.arm.send(goal)
        self.goal, self.position = goal, self.arm.read()
        observation, reward, info = self._observe(before)
        return observation, reward, False, False, info

    def render(self) -> Any:
        if self.render_mode is None:
            return None
        from so101.reports.animation import Stage  # Matplotlib is slow to import
        from so101.trials.solids import shape_solid

        self._stage = self._stage or Stage(
            (480, 360), (0.7, -0.8, 0.55), (0.18, 0.0, 0.22), 0.85, self.arm.spec
        )
        thing = shape_solid(replace(self.thing, position=tuple(self._point)), RED)
        return np.asarray(self._stage.frame(self.position, things=[thing]))

    def close(self) -> None:
        self.arm.close()

    def _observe(self, before: Vector) -> tuple[Observation, float, dict[str, Any]]:
        position = self.position
        tool = self.tool_at(position)
        self._point, reward, done = self.judge(tool)
        parts = position, RATE * (position - before), self.goal - position, tool, self._point - tool
        values = np.minimum(np.maximum(np.concatenate(parts), -LARGEST), LARGEST)
        return values.astype(np.float32), reward, {"is_success": done}
