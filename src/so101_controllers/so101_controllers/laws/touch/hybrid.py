"""A force along chosen axes, and the target's position along the rest."""

import math
from dataclasses import dataclass

import numpy as np

from so101_controllers.laws.base import gain
from so101_controllers.laws.touch.impedance import Impedance, ImpedanceGains
from so101_controllers.laws.touch.tool_spring import AXES, Tool, per_axis
from so101_description.errors import So101Error
from so101_description.robot import Vector
from so101_estimation.estimator.estimate import Estimate

LEAST_STIFFNESS = 50.0  # [N/m] of the spring through which an axis presses
SLOWING_FORCE = 0.7  # [N] short of the wanted force, the spring's end starts to slow down
MOST_TRIM = 0.3  # of the wanted force: the estimate is too coarse to be given more say


@dataclass(frozen=True)
class HybridGains(ImpedanceGains):
    stiffness_x: float = gain(300.0, 0.0, 5000.0, "[N/m] Along x")
    stiffness_y: float = gain(300.0, 0.0, 5000.0, "[N/m] Along y")
    stiffness_z: float = gain(300.0, 0.0, 5000.0, "[N/m] Along z")
    force_x: float = gain(0.0, -20.0, 20.0, "[N] To press with along x. 0: follow the target")
    force_y: float = gain(0.0, -20.0, 20.0, "[N] To press with along y. 0: follow the target")
    force_z: float = gain(0.0, -20.0, 20.0, "[N] To press with along z: -3 presses down")
    seek_speed: float = gain(0.02, 0.002, 0.1, "[m/s] Towards a surface that is not yet met")
    seek_distance: float = gain(0.03, 0.0, 0.2, "[m] How far past the target to look for one")
    force_rate: float = gain(1.0, 0.0, 5.0, "[1/s] Integral gain on the estimated force's error")


class Hybrid(Impedance):
    """Along an axis with a force, the spring's end goes on until the spring pulls with that force.

    So the tool meets a surface at `seek_speed`, follows it wherever it lies, and stops within
    `seek_distance` if there is none. The estimated force trims what the spring is asked for.
    """

    gains: HybridGains = HybridGains()

    def check(self, gains: HybridGains) -> None:  # type: ignore[override]
        super().check(gains)
        force = per_axis(gains, "force")
        if (length := math.hypot(*force)) > gains.max_force:
            raise So101Error(f"a force of {length:g} N is above max_force; lower it, or raise that")
        for axis, stiffness, pressing in zip(
            AXES, per_axis(gains, "stiffness"), force, strict=True
        ):
            if pressing and stiffness < LEAST_STIFFNESS:
                raise So101Error(
                    f"force_{axis} presses through stiffness_{axis}, which is {stiffness:g}; "
                    f"give it {LEAST_STIFFNESS:g} N/m or more"
                )

    def reset(self) -> None:
        super().reset()
        self._offset, self._trim = np.zeros(3), np.zeros(3)

    def anchor(self, estimate: Estimate, tool: Tool) -> tuple[Vector, Vector]:
        gains, period = self.gains, self.context.period
        wanted = per_axis(gains, "force")
        felt = self.felt_force(estimate) @ tool.axes
        rate = np.zeros(3)
        for axis, (force, stiffness) in enumerate(zip(wanted, tool.stiffness, strict=True)):
            if not force:  # back to the target, as gently as it left
                step = gains.seek_speed * period
                rate[axis] = -min(max(self._offset[axis], -step), step) / period
                self._offset[axis] += rate[axis] * period
                self._trim[axis] = 0.0
                continue
            way, error = math.copysign(1.0, force), tool.error[axis]
            aim = abs(force) * (1.0 + self._trim[axis])
            short = aim - way * stiffness * (error + self._offset[axis])
            if short < 0.0:
                self._offset[axis] += way * short / stiffness
            elif way * self._offset[axis] < gains.seek_distance + aim / stiffness:
                rate[axis] = way * gains.seek_speed * min(short / SLOWING_FORCE, 1.0)
                self._offset[axis] += rate[axis] * period
            if short < SLOWING_FORCE:
                trim = self._trim[axis] + gains.force_rate * period * (1.0 + felt[axis] / force)
                self._trim[axis] = min(max(trim, -MOST_TRIM), MOST_TRIM)
        return self._offset, rate
