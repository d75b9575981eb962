"""Goals that come whole cycles late, as they do over a network."""

from collections import deque
from functools import partial

import numpy as np

from so101.tasks.scoring import score
from so101.trials.paths import make_path
from so101_controllers.controller import Controller
from so101_description.servo.profile_file import load_profile
from so101_hardware.arm import Arm
from so101_hardware.virtual import LockStepPort, VirtualArm

PERIOD, WITHIN_A_CYCLE = 0.01, 0.004


def error_mrad(profile, cycles_late, is_known):
    path = make_path("multisine", 0, duration=4.0)
    arm = Arm(LockStepPort(VirtualArm(start=path.position[0])))
    controller = Controller("pd", profile, arm.limits, PERIOD)
    if is_known:
        controller.estimator.known_latency = WITHIN_A_CYCLE + cycles_late * PERIOD
    arm.enable()
    origin, under_way, rows = arm.port.now() + 0.5, deque(), []
    for due in np.arange(-0.5, 3.8, PERIOD):
        arm.port.sleep_until(origin + due)
        reading = arm.read()
        under_way.append(controller.step(reading, path, reading.time - origin))
        arm.port.sleep_until(reading.time + WITHIN_A_CYCLE)
        if len(under_way) > cycles_late:
            arm.write(under_way.popleft())
        if due >= 0.0:
            rows.append((reading.position, path.sample(reading.time - origin).position))
    return score(*np.swapaxes(rows, 0, 1)).rms_mrad


def test_a_known_latency_costs_no_accuracy(identified):
    error = partial(error_mrad, load_profile(identified))
    prompt = error(0, is_known=False)
    assert error(2, is_known=True) < 1.25 * prompt < error(2, is_known=False) / 2
