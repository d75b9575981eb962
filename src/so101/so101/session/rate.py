"""Choosing the loop's rate from what this bus and this computer are measured to manage."""

from typing import Literal, TypeAlias

import numpy as np

from so101_controllers.controller import Controller
from so101_controllers.targets.basic import HoldTarget
from so101_estimation.watchdog import Watchdog
from so101_hardware.arm import Arm

Rate: TypeAlias = float | Literal["auto"]  # [Hz]

RATES = (400.0, 300.0, 250.0, 200.0, 150.0, 100.0, 60.0, 30.0, 15.0)  # [Hz]
CYCLES, WARM_UP = 100, 10
USUAL = 0.98  # the quantile of the measured cycles that must fit
WRITE_TIME = 0.0003  # [s] for the guard and the goals, which cannot be tried without moving


def rate_for(cycle_time: float) -> float:
    """The highest of RATES [Hz] whose period holds a read and its work of `cycle_time` [s]."""
    return next((rate for rate in RATES if rate * (cycle_time + WRITE_TIME) <= 1.0), RATES[-1])


def time_cycle(arm: Arm, controller: Controller) -> float:
    """[s] that reading, watching and deciding take. No goal is written; discard `controller`."""
    watchdog, target = Watchdog(arm.profile, arm.limits), HoldTarget(arm.read().position)
    starts = []
    for _ in range(WARM_UP + CYCLES + 1):
        starts.append(arm.port.now())
        if watchdog.alarm:  # which would spare it all further checks
            watchdog.reset()
        watchdog.check(controller.observe(arm.read()), target.sample(0.0).position)
        controller.goal(target, 0.0)
    return float(np.quantile(np.diff(starts[WARM_UP:]), USUAL))
