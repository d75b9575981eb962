"""The step that joins the estimator and a law."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from time import perf_counter

from so101_controllers.laws import law_class, tuned_gains
from so101_controllers.laws.base import LawContext, Twin
from so101_controllers.laws.touch.grip import Grip
from so101_controllers.targets.basic import HoldTarget, Target
from so101_description.clearance.scene import Scene
from so101_description.model.dynamics import ArmModel
from so101_description.robot import GRIPPER, JointLimits, RobotSpec, Vector
from so101_description.servo.profile import Profile
from so101_description.servo.reading import Reading
from so101_estimation.estimator.estimate import Estimate
from so101_estimation.estimator.kalman import Estimator


class Controller:
    """Readings in, goals out. The command line, the nodes and the benchmarks all step this."""

    estimate: Estimate  # from the latest reading

    def __init__(
        self,
        name: str,
        profile: Profile,
        limits: JointLimits,
        period: float,
        gains: Mapping[str, float] | None = None,
        scene: Scene | None = None,
        clock: Callable[[], float] = perf_counter,
        spec: RobotSpec | None = None,
        twin: Twin | None = None,
    ) -> None:
        profile = replace(profile, spec=spec) if spec else profile
        self.context = LawContext(
            profile, ArmModel(spec=profile.spec), limits, period, scene, clock, twin
        )
        self.grip: Grip | None = None  # drives the jaw instead of the law
        self.easing: Callable[[Vector, float], Vector] | None = None  # a stream's, on each goal
        self.use(name, gains)
        self.estimator = Estimator(profile, limits)

    def use(self, name: str, gains: Mapping[str, float] | None = None) -> None:
        """Change law. The estimator, and with it all that was learnt about the arm, stays."""
        law = law_class(name)(self.context)
        law.gains = law.gains.updated({**tuned_gains(self.context.profile, name), **(gains or {})})
        # One dry cycle on an estimator of its own, so that nothing compiles once torque is on.
        middle = 0.5 * (self.context.limits.lower + self.context.limits.upper)
        estimate = Estimator(self.context.profile).update(Reading(0.0, middle, middle, 0.0))
        law.goal(estimate, HoldTarget(middle), 0.0)
        law.reset()
        self.name, self.law = name, law

    def observe(self, reading: Reading) -> Estimate:
        """Take a reading in without answering it."""
        self.estimator.touching = self.law.force_budget is not None
        self.estimate = self.estimator.update(reading)
        return self.estimate

    def step(self, reading: Reading, target: Target, time: float) -> Vector:
        """The goal [rad] that answers `reading`, taken at `time` on the target's clock."""
        self.observe(reading)
        return self.goal(target, time)

    def goal(self, target: Target, time: float) -> Vector:
        """The goal [rad] that answers the reading last observed."""
        goal = self.law.goal(self.estimate, target, time)
        if self.easing is not None:
            goal = self.easing(goal, time)
        if self.grip is not None:
            goal = goal.copy()
            goal[GRIPPER] = self.grip.goal(self.estimate)
        return goal
