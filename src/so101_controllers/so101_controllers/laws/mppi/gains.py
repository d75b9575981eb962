"""The adjustable numbers of `mppi`."""

from dataclasses import dataclass

from so101_controllers.laws.base import gain
from so101_controllers.laws.pd import PdGains


@dataclass(frozen=True)
class MppiGains(PdGains):
    """Those of pd shape the nominal goals. Weights are relative to that of the error."""

    samples: float = gain(512, 16, 8192, "Rollouts in a cycle")
    horizon: float = gain(30, 5, 300, "Steps in a rollout, each a period or 12 ms at most")
    tool: float = gain(0.0, 0.0, 1.0, "From 0, track the joints, to 1, track the tool's position")
    chatter: float = gain(0.06, 0.0, 1.0, "Weight of the goals' second difference")
    effort: float = gain(0.05, 0.0, 1.0, "Weight of a goal's offset from the nominal one")
    temperature: float = gain(0.15, 0.01, 2.0, "As a share of what the best sample gains")
    exploration: float = gain(4.0, 0.0, 20.0, "Size of the noise per predicted error")
    reach: float = gain(0.09, 0.02, 1.0, "[rad] The gap that the guard leaves, after friction")
    budget: float = gain(0.6, 0.0, 1.0, "Share of a period after which a step is late")
    margin: float = gain(0.01, 0.002, 0.1, "[m] The room that a detour keeps")
    detour_speed: float = gain(1.2, 0.1, 3.0, "[rad/s] Of the fastest joint on a detour")
