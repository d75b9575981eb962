"""The tool moves as a mass on a spring and damper would under the estimated force."""

import math
from dataclasses import dataclass

import numpy as np

from so101_controllers.laws.base import gain
from so101_controllers.laws.touch.compliant import share_within
from so101_controllers.laws.touch.stability import require_stable
from so101_controllers.laws.touch.tool_spring import AXES, Tool, ToolGains, ToolLaw, per_axis
from so101_description.robot import ARM, Vector
from so101_estimation.estimator.estimate import Estimate

INNER_STIFFNESS, INNER_SHARE = 250.0, 0.6  # [N/m] that makes the tool follow; of the most stable
SENSING_LAG = 0.08  # [s] of the estimated force, and of the tool behind that spring
TOP_SPEED = 0.25  # [m/s]


@dataclass(frozen=True)
class AdmittanceGains(ToolGains):
    stiffness_x: float = gain(200.0, 0.0, 5000.0, "[N/m] Along x. 0: it stays where it is put")
    stiffness_y: float = gain(200.0, 0.0, 5000.0, "[N/m] Along y")
    stiffness_z: float = gain(200.0, 0.0, 5000.0, "[N/m] Along z")
    damping_x: float = gain(80.0, 1.0, 2000.0, "[N s/m] Along x")
    damping_y: float = gain(80.0, 1.0, 2000.0, "[N s/m] Along y")
    damping_z: float = gain(80.0, 1.0, 2000.0, "[N s/m] Along z")
    mass: float = gain(1.0, 0.0, 50.0, "[kg]")
    threshold: float = gain(
        0.5, 0.1, 10.0, "[N] A net force under this moves nothing; at rest, twice"
    )


class Admittance(ToolLaw):
    """mass * a + damping * v = estimated force + stiffness * (target - tool).

    A stiff impedance follows that motion. Against a hard surface its spring closes a second loop
    through the lagging estimate, which sets the least damping.
    """

    gains: AdmittanceGains = AdmittanceGains()

    def check(self, gains: AdmittanceGains) -> None:  # type: ignore[override]
        super().check(gains)
        for axis in AXES:
            loop = self._inner_stiffness + getattr(gains, f"stiffness_{axis}")
            # damping > loop * (SENSING_LAG + mass / damping), solved for the damping
            half = 0.5 * loop * SENSING_LAG
            least = half + math.sqrt(half * half + loop * gains.mass)
            name = f"damping_{axis}"
            require_stable(name, getattr(gains, name), least, 2000.0, "N s/m")

    @property
    def _inner_stiffness(self) -> float:
        return min(INNER_STIFFNESS, INNER_SHARE * self._tool_limits[0])

    def reset(self) -> None:
        super().reset()
        self._offset, self._rate = np.zeros(3), np.zeros(3)

    def spring(self) -> tuple[Vector, Vector]:
        return np.full(3, self._inner_stiffness), np.zeros(3)

    def anchor(self, estimate: Estimate, tool: Tool) -> tuple[Vector, Vector]:
        gains, period, inner = self.gains, self.context.period, tool.stiffness
        pull = per_axis(gains, "stiffness") * tool.error
        net = self.felt_force(estimate) @ tool.axes + pull * share_within(pull, gains.max_force)
        # At rest the estimate is whatever friction last hid, and must not set the arm hunting.
        resting = 1.0 - float(np.abs(self._friction.sliding[ARM]).max())
        net *= 1.0 - share_within(net, gains.threshold * (1.0 + resting))
        momentum = gains.mass * self._rate + period * net
        self._rate = momentum / (gains.mass + period * per_axis(gains, "damping"))
        self._rate *= share_within(self._rate, TOP_SPEED)
        # Where the tool cannot follow, the spring's end waits for it.
        stretch = tool.error + self._offset + period * self._rate
        self._offset = stretch * share_within(inner * stretch, gains.max_force) - tool.error
        return self._offset, self._rate
