"""The goals that are allowed now: within range, speed and torque."""

from collections import deque

import numpy as np

from so101_description.robot import ARM, GRIPPER, JOINT_COUNT, TICK, JointLimits, Vector
from so101_description.servo.profile import HIGH_VOLTAGE, STOCK_P, Profile
from so101_description.servo.reading import Reading
from so101_hardware.feetech.registers import DUTY_PER_TICK, FULL_DUTY
from so101_hardware.guard.carrying import Carrying
from so101_hardware.guard.limits import GuardLimits
from so101_hardware.guard.softest import softest_profile

FULL_DUTY_GAP = FULL_DUTY / DUTY_PER_TICK * TICK  # [rad] at P = 1
RATED_TORQUES = (1.9, 2.9)  # [N m] at stall, of the 7.4 V and 12 V servos
RATED_DUTY = 0.555  # where the 7.4 V and the reference servo reach those torques
MOST_DUTY = 0.75  # even against gravity; overload protection trips at 0.8
RATED_PAYLOAD = 0.2  # [kg] that the limit always lets the arm lift
LEAST_LIFTING_LOSS = 1.25  # drive per torque lifted, even if a profile has no load friction
LIFTING_MARGIN = 0.8  # of the limit stays free to accelerate a load that is being lifted
CARRYING_ROOM = 0.08  # [rad] of gap beyond the weight's, for friction and the error of its fit
LOADED_GAP = 0.02  # [rad] of the weight's gap, from which a joint has all that room to lift with
LONGEST_LAG = 0.105  # [s] damping / stiffness at P = 16 on the slowest published arm
LONGEST_LEAD = 0.25  # [s] at P = 16, whatever a profile says
USUAL_PERIOD = 0.01  # [s] between goals, until some have come
JUMP = 0.08  # [rad] a goal may leap this far, to cross dead band and friction in a reversal
JUMP_TIME = 0.04  # [s] and this much of the speed limit, as its lead grows with acceleration


def clip(value: Vector, lower: Vector | float, upper: Vector | float) -> Vector:
    """np.clip, at a quarter of its cost on six values."""
    return np.minimum(np.maximum(value, lower), upper)


class Envelope:
    """Cuts goals down to the limits, joint by joint.

    The torque is kp * band(gap) - d * v, so the allowed gap is `reach` plus what the measured
    speed takes. The reading itself is always allowed: the guard never pushes a joint onward.
    """

    def __init__(
        self,
        profile: Profile,
        joint_limits: JointLimits,
        limits: GuardLimits,
        carrying: Carrying,
    ) -> None:
        joints, gain = profile.joints, profile.settings.p / STOCK_P
        self._range, self._carrying = joint_limits, carrying
        self.duty_gap = FULL_DUTY_GAP / profile.settings.p  # [rad] at full duty
        self.lead = np.minimum(carrying.lead, LONGEST_LEAD / gain)  # [s] of gap per speed
        self._periods = deque([USUAL_PERIOD], maxlen=5)  # the shortest is the loop's own
        softest = softest_profile(profile).joints
        self._per_softest = joints.stiffness / softest.stiffness
        self._lifting_loss = np.maximum(carrying.lifting_loss, LEAST_LIFTING_LOSS)
        self._lifts = limits.torque is None  # a torque that the user gives has no exceptions
        rated = RATED_TORQUES[profile.voltage > HIGH_VOLTAGE]
        self.reach = (limits.torque or rated) / joints.stiffness + joints.dead_band
        usual = RATED_DUTY * self.duty_gap + softest.dead_band
        if self._lifts and profile.source == "stock":
            self.reach = np.maximum(self.reach, usual)
            self.lead = np.maximum(self.lead, LONGEST_LAG / gain + softest.dead_time)
            self._lifting_loss = np.maximum(
                self._lifting_loss, LEAST_LIFTING_LOSS * self._per_softest
            )
        elif self._lifts:  # the rated torque is what comes out, after the gears' load friction
            given_out = carrying.lifting_loss * rated / joints.stiffness + joints.dead_band
            self.reach = clip(usual, self.reach, given_out)
        self.reach = np.minimum(self.reach, MOST_DUTY * self.duty_gap)
        # No profile may keep the jaw from the squeeze by which an object in it is noticed.
        self._jaw_reach = max(self.reach[GRIPPER], self._lifts * limits.jaw_effort * self.duty_gap)
        self._carried: Vector | None = None
        self.up, self.down = self.reach.copy(), self.reach.copy()  # [rad] of gap, at rest
        self._paced = np.zeros(JOINT_COUNT)  # follows the goals, no faster than the speed limit

    def adapt(self, position: Vector, jaw_reach: float) -> None:
        """Follow the pose and the jaw's cap, which change slowly."""
        if self._lifts:
            links, payload = self._carrying.weights(position)
            lifting = self._lifting_loss * (links + RATED_PAYLOAD * payload)
            margin, most = LIFTING_MARGIN * self.reach, MOST_DUTY * self.duty_gap
            up, down = margin + lifting, margin - lifting
            # However stiff a profile claims it to be, the arm must be able to lift itself.
            own = links * self._per_softest
            least = np.abs(own) + CARRYING_ROOM * np.minimum(np.abs(own) / LOADED_GAP, 1.0)
            up, down = np.maximum(up, least * (own > 0)), np.maximum(down, least * (own < 0))
            self.up = np.maximum(np.minimum(up, most), self.reach)
            self.down = np.maximum(np.minimum(down, most), self.reach)
        self.up[GRIPPER] = self.down[GRIPPER] = min(jaw_reach, self._jaw_reach)
        self.carry(self._carried)

    def carry(self, gap: Vector | None) -> None:
        """While the guard itself drives, no profile may keep it from the gap that the arm needs."""
        self._carried = gap
        if gap is not None and self._lifts:
            least = np.minimum(CARRYING_ROOM + np.abs(gap), MOST_DUTY * self.duty_gap)[ARM]
            self.up[ARM] = np.maximum(self.up[ARM], least)
            self.down[ARM] = np.maximum(self.down[ARM], least)

    def restart(self, goal: Vector) -> None:
        """Count speed from this goal, which is the last of the guard's own."""
        self._paced, self._carried = goal, None

    def is_near(self, goal: Vector, distance: float) -> bool:
        """Whether the arm's joints have come within `distance` [rad] of a goal."""
        return max(map(abs, (goal - self._paced).tolist()[ARM])) <= distance

    def within_speed(self, goal: Vector, speed: float, dt: float, may_jump: bool) -> Vector:
        slack = speed * dt + (JUMP + JUMP_TIME * speed if may_jump else 0.0)
        return clip(goal, self._paced - slack, self._paced + slack)

    def advance(self, goal: Vector, speed: float, dt: float) -> None:
        """Take note of the goal that was let through."""
        if dt > 0.0:
            self._periods.append(dt)
        self._paced = clip(goal, self._paced - speed * dt, self._paced + speed * dt)

    def within_reach(self, goal: Vector, position: Vector) -> Vector:
        """`within_torque` for an arm at rest."""
        return clip(goal, position - self.down, position + self.up)

    def within_torque(self, goal: Vector, reading: Reading) -> Vector:
        position = reading.position
        # A goal acts for a period, so on average it is half of one old.
        coasting = position + (self.lead + 0.5 * min(self._periods)) * reading.velocity
        lower = np.minimum(coasting - self.down, position)
        return clip(goal, lower, np.maximum(coasting + self.up, position))

    def within_range(self, goal: Vector, reading: Reading) -> Vector:
        """A joint that was found outside its range may stay there or come in, but not go on."""
        lower, upper = self._range
        return clip(goal, np.minimum(lower, reading.goal), np.maximum(upper, reading.goal))
