"""How much the filter doubts its model and its readings, and how that follows the evidence.

A real servo has play between its motor and its encoder, and slips in jerks at low speed. Neither
is in the equation. Each joint therefore learns how rough its readings are. The rougher they are,
the slower the filter, and with it every law, and the less it changes the equation's parameters.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from so101_description.robot import JOINT_COUNT, TICK, Mask, Matrix, Vector
from so101_estimation.estimator.kernel import (
    BLOCK,
    COMPLIANCE,
    DISTURBANCE,
    PAYLOAD,
    POSITION,
    SIZE,
    VELOCITY,
    correct,
)

# Rows of `misfit`: the recent mean square of the innovations, and the readings' roughness [rad²].
SURPRISE, ROUGHNESS = 0, 1
SURPRISE_TIME, ROUGHNESS_TIME = 0.05, 0.4  # [s] over which each is learnt
USUAL_SURPRISE = 0.9  # what the roughness steers the surprise to, while a joint moves
MOST_ROUGHNESS = 0.005  # [rad] a third of the 1° of backlash that has been measured
TRUSTED_ROUGHNESS = 0.0005  # [rad] at which parameters are learnt at half the rate
TELLING_SPEED = 0.2  # [rad/s] slower than this, a rough joint shows its play, not its parameters
MOVING_SPEED = 0.05  # [rad/s]
NEAR_STOP = 0.02  # [rad] this close to the end of its range, a joint may be resting on it


class Noise(NamedTuple):
    """How fast the filter lets each unknown change. Disturbances are in gap: torque / stiffness.

    The defaults were chosen on virtual arms and on the fitting half of one real arm's logs.
    """

    disturbance: float = 0.006  # [rad/√s]
    disturbance_per_speed: float = 0.006  # [rad/√s per rad/s] model error grows with speed
    disturbance_travel: float = 0.5  # [rad] of motion, over which a disturbance is forgotten
    alarm_gain: float = 25.0  # the most that surprise multiplies the disturbance's variance rate by
    payload: float = 0.02  # [kg/√s]
    parameter: float = 0.03  # [spreads between arms/√rad] of motion: heat, wear, the supply
    reading: float = 0.0002  # [rad] besides the rounding to ticks
    timing: float = 0.0003  # [s] of a reading's time stamp
    learning: float = 1.0  # 0 freezes parameters and payload, so that every push is a disturbance

    def in_contact(self) -> "Noise":
        """For an arm that is touched on purpose: the force lasts, and says nothing about the arm.

        A filter that expected less of a disturbance would take the contact for rough readings.
        """
        return self._replace(disturbance=0.025, disturbance_travel=1e6, learning=0.0)


@njit(cache=True)
def add_noise(
    x: Vector,
    cov: Matrix,
    bounds: Matrix,
    limits: Matrix,
    misfit: Matrix,
    noise: Vector,
    span: float,
) -> None:
    """Let `span` [s] of process noise in. `noise` is a Noise as an array."""
    still, per_speed, travel, alarm_gain, payload, parameter = noise[:6]
    learning = noise[8]
    cov[PAYLOAD, PAYLOAD] += learning * payload**2 * span
    for joint in range(JOINT_COUNT):
        first = joint * BLOCK
        position, speed = x[first + POSITION], abs(x[first + VELOCITY])
        at = first + DISTURBANCE
        kept = np.exp(-speed * span / travel)
        x[at] *= kept
        for other in range(SIZE):
            cov[at, other] *= kept
            cov[other, at] *= kept
        # Readings that keep defying the model mean a push or a knock, not another arm.
        alarm = min(max(misfit[SURPRISE, joint] - 1.0, 1.0) ** 2, alarm_gain)
        if min(position - limits[0, joint], limits[1, joint] - position) < NEAR_STOP:
            alarm = alarm_gain
        cov[at, at] += alarm * (still**2 + (per_speed * speed) ** 2) * span
        for at in range(first + COMPLIANCE, first + BLOCK):
            cov[at, at] += learning * (parameter * bounds[2, at]) ** 2 * speed * span


@njit(cache=True)
def take_reading(
    x: Vector,
    cov: Matrix,
    bounds: Matrix,
    misfit: Matrix,
    noise: Vector,
    position: Vector,
    fresh: Mask,
    span: float,
) -> None:
    """Correct the state with each fresh joint's position, and learn how well it was predicted."""
    least, timing, learning = noise[6:]
    for joint in range(JOINT_COUNT):
        if not fresh[joint]:
            continue
        speed = abs(x[joint * BLOCK + VELOCITY])
        surprise, roughness = misfit[SURPRISE, joint], misfit[ROUGHNESS, joint]
        sigma = np.sqrt(least**2 + (timing * speed) ** 2 + roughness)
        doubt = roughness / TRUSTED_ROUGHNESS**2 * (1.0 + (TELLING_SPEED / (speed + 0.01)) ** 2)
        trust = learning / max(0.5 * surprise, 1.0)
        square = correct(x, cov, joint, position[joint], sigma, trust / (1.0 + doubt), trust) ** 2
        misfit[SURPRISE, joint] += (min(square, 100.0) - surprise) * span / (span + SURPRISE_TIME)
        # A joint at rest surprises nobody, which says nothing about its roughness.
        weight = min(max(speed / MOVING_SPEED, square), 1.0) * span / ROUGHNESS_TIME
        roughness += weight * (min(square, 16.0) - USUAL_SURPRISE) * (roughness + TICK**2 / 12)
        misfit[ROUGHNESS, joint] = min(max(roughness, 0.0), MOST_ROUGHNESS**2)
    _keep_within(x, cov, bounds)


@njit(cache=True)
def _keep_within(x: Vector, cov: Matrix, bounds: Matrix) -> None:
    """Bring a parameter back into its range together with all that is correlated with it.

    Clipping it alone would let the others run away to make up for it, until the loop oscillated.
    """
    for at in range(SIZE):
        outside = x[at] - min(max(x[at], bounds[0, at]), bounds[1, at])
        if outside != 0.0:
            for other in range(SIZE):
                x[other] -= outside * cov[at, other] / cov[at, at]
    for at in range(SIZE):
        x[at] = min(max(x[at], bounds[0, at]), bounds[1, at])
