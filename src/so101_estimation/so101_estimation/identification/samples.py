"""Logs laid end to end as one table, from which any one joint can be simulated."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from so101_description.model.dynamics import ArmModel
from so101_description.robot import JOINT_COUNT, SO101, Mask, Matrix, RobotSpec, Vector
from so101_description.servo.profile import ACCELERATION_UNIT
from so101_description.servo.simulation import GRID, LEAD_IN, setpoint_integral, simulate_lanes
from so101_estimation.identification.screening import LONGEST_HOLE, free_rows
from so101_estimation.identification.signals import (
    Motion,
    bridged,
    differentiate,
    gravity_along,
    split_dynamics,
    typical_period,
)
from so101_estimation.logs import Log

GRAVITY_ZEROS = (1, 2, 3)  # the joints whose zero tilts a mass: lift, elbow and wrist flex
BLOCK = 2.5  # [s] errors are taken as independent between blocks of this length
STRETCH = 20.0  # [s] over which errors are taken to be of one size
HELD_OUT_EVERY = 4  # one block in this many is kept from the fit while models are compared
SETTLING = 0.3  # [s] at a log's start, which answers goals that it does not hold


class Variants(NamedTuple):
    """k versions of one joint and its load."""

    parameters: Matrix  # a row each, in PARAMETER_NAMES order
    payload: Vector  # (k,) [kg]
    zeros: Matrix  # (k, 3) [rad] the corrections of GRAVITY_ZEROS
    offset: Vector  # (k,) [rad] by which the recorded goals lie below those that were written
    felt_inertia: Vector  # (k,) the share of the links' inertia that the joint feels


class Samples:
    """Rows of all logs, in the calibration's angles (without zero corrections).

    The torque between joints comes from the measured motion, so each joint is simulated alone.
    """

    def __init__(
        self,
        logs: Sequence[Log],
        usable: Sequence[Mask],
        ramps: Sequence[int],
        spec: RobotSpec = SO101,
    ) -> None:
        self._spec = spec
        self._times = [log.time for log in logs]
        self._goals = [_raw(log, "goal") for log in logs]
        motions = [differentiate(log.time, _raw(log, "position")) for log in logs]
        self.motion = Motion(*(np.concatenate(part) for part in zip(*motions, strict=True)))
        self.goal = np.concatenate(self._goals)
        self.log_index = np.repeat(np.arange(len(logs)), [len(log) for log in logs])
        self.period = float(np.median([typical_period(time) for time in self._times]))
        since_start = np.concatenate([time - time[0] for time in self._times])

        free = np.concatenate([free_rows(log) & of for log, of in zip(logs, usable, strict=True)])
        first = np.diff(self.log_index, prepend=-1) > 0
        self._restart = (
            ~free | (first | (np.diff(since_start, prepend=0.0) > LONGEST_HOLE))[:, None]
        )
        self.scored = ~self._restart & (since_start > SETTLING)[:, None]
        self.joints = [int(joint) for joint in np.flatnonzero(self.scored.sum(axis=0) >= 20)]

        self.set_ramps(ramps, capped=False)
        starts = GRID * np.cumsum([0, *self._lengths[:-1]])
        starts -= [log.goal_delay for log in logs]
        self.clock = starts[self.log_index] + LEAD_IN + since_start  # on the goals' integrals
        self.block = (self.clock / BLOCK).astype(np.intp)
        stretch = self.log_index * len(self.clock) + (since_start // STRETCH).astype(np.intp)
        edges = [0, *(np.flatnonzero(np.diff(stretch)) + 1), len(stretch)]
        self.stretches = [slice(*pair) for pair in pairwise(edges)]
        # A real joint sticks and slips, out of step with any free-running simulation, which then
        # scores best without static friction. So in every other block it restarts at each stop.
        self._restart |= _comes_to_rest(self.motion) & (self.block % 2 == 0)[:, None]
        self.held_out = self.block % HELD_OUT_EVERY == 1

    def set_ramps(self, ramps: Sequence[int], capped: bool) -> None:
        """Choose each log's acceleration register, and whether the setpoint's speed is capped."""
        self.ramps, self.capped, self.integrals = list(ramps), capped, []
        for joint in range(JOINT_COUNT):
            pieces = [
                setpoint_integral(time, goal[:, joint], ramp * ACCELERATION_UNIT, capped)
                for time, goal, ramp in zip(self._times, self._goals, ramps, strict=True)
            ]
            self.integrals.append(np.concatenate(pieces))
            self._lengths = [len(piece) for piece in pieces]

    def set_loads(self, zero_correction: Vector, payload: float) -> None:
        """Work out the rigid-body torques, linear in the payload and, near these, in the zeros."""
        self.zero_correction = zero_correction
        motion = self.motion._replace(position=self.motion.position + zero_correction)
        self.link_inertia, self.load = split_dynamics(ArmModel(spec=self._spec), motion)
        inertia, load = split_dynamics(ArmModel(1.0, self._spec), motion)
        self._zeros = zero_correction[list(GRAVITY_ZEROS)]
        model, nudge = ArmModel(max(payload, 0.0), self._spec), 1e-4
        level = gravity_along(model, motion.position)
        nudges = nudge * np.eye(JOINT_COUNT)[list(GRAVITY_ZEROS)]
        tilts = [(gravity_along(model, motion.position + one) - level) / nudge for one in nudges]
        terms = [
            self.load,
            load - self.load,
            *tilts,
            self.link_inertia,
            inertia - self.link_inertia,
        ]
        self._terms = np.ascontiguousarray(np.transpose(terms, (2, 1, 0)))

    def errors(self, joint: int, variants: Variants) -> Matrix:
        """(n, k): the simulated position less the measured one."""
        count, terms, felt = len(variants.payload), self._terms[joint], variants.felt_inertia
        weights = np.zeros((2, terms.shape[1], count))
        weights[0, :5] = [np.ones(count), variants.payload, *(variants.zeros - self._zeros).T]
        weights[1, 5:] = [felt, felt * np.maximum(variants.payload, 0.0)]
        # Raising every goal by the offset is the same as lowering every position by it.
        start = self.motion.position[:, joint] - variants.offset[0]
        simulated = simulate_lanes(
            variants.parameters,
            self.clock,
            self.integrals[joint],
            terms,
            weights,
            np.column_stack([start, self.motion.velocity[:, joint]]),
            np.ascontiguousarray(self._restart[:, joint]),
        )
        simulated += variants.offset
        simulated -= self.motion.position[:, joint, None]
        return simulated


def _comes_to_rest(motion: Motion) -> Mask:
    still = np.abs(motion.velocity) < 1e-9
    return still & ~np.roll(still, 1, axis=0)


def _raw(log: Log, kind: str) -> Matrix:
    return bridged(log.time, log.column(kind) - log.zero_correction, hold=kind == "goal")
