"""A task that runs into something: how hard does it press before the watchdog stops it?"""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from so101.session.errors import StoppedError
from so101.tasks.touch import straight
from so101.trials.contact_bench import Bench, above_table, pose_at
from so101_description.clearance.scene import Box
from so101_hardware.virtual import World

REACH, RUN_UP, DEPTH = 0.25, 0.03, 0.06  # [m] of the tool; to the obstacle; aimed beyond its face
MEAN_TIME = 0.02  # [s] over which a force is averaged, which leaves out the first knock's spike
WALL = Box("wall", (REACH, -0.07, 0.05), (0.06, 0.04, 0.1))
WAYS = ("down", "sideways")


class Stop(NamedTuple):
    force: float  # [N] the most that the tool pressed with
    delay: float  # [s] from the first touch to the alarm; infinite if none came


def collide(bench: Bench, way: str, speed: float, controller: str = "pd") -> Stop:
    """Move the tool at `speed` [m/s], `down` into the table or `sideways` into a wall."""
    if way == "down":
        start, axis, world = above_table(REACH, 0.0, RUN_UP), (0, 0, -1), World(table_height=0.0)
    else:
        start, axis, world = pose_at(REACH, 0.0, 0.06), (0, -1, 0), World(obstacles=(WALL,))
    rows, stopped_at = [], np.inf
    # The session ends by saying again that it was stopped.
    with suppress(StoppedError), bench.trial(controller, start, world=world) as trial:
        arm, session = trial.arm, trial.session
        arm.add(lambda plant, _: rows.append((arm.time, np.linalg.norm(plant.truth().tool_force))))
        line = straight(session, start, (RUN_UP + DEPTH) * np.array(axis, float), speed)
        try:
            session.follow(line, record=False)
        except StoppedError:
            stopped_at = arm.time
        for _ in range(round(0.2 / session.pacer.period)):
            session.pacer.wait()
            session.arm.read()
    time, force = np.array(rows).T
    width = round(MEAN_TIME / np.median(np.diff(time)))
    mean = np.convolve(force, np.ones(width) / width, "valid")
    return Stop(float(mean.max()), float(stopped_at - time[np.argmax(force > 0.05)]))
