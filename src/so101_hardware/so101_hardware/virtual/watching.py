"""Ways to follow a running virtual arm: a CSV of its true state, and MuJoCo's viewer."""

import copy
import csv
import threading
from collections.abc import Callable
from typing import TextIO

from so101_description.robot import JOINT_NAMES
from so101_hardware.virtual.arm import VirtualArm

TRUTH_PERIOD = 0.005  # [s]
VIEWER_PERIOD = 1 / 30  # [s]


def record_truth(arm: VirtualArm, file: TextIO, epoch: float = 0.0) -> None:
    """From now on, write the true state as CSV. Its `time` is `epoch` plus the arm's."""
    writer = csv.writer(file, lineterminator="\n")
    points = ("tool", "force", *(cube.name for cube in arm.world.cubes))
    writer.writerow(
        ["time", *(f"{name}.position" for name in JOINT_NAMES), "torque_on"]
        + [f"{point}_{axis}" for point in points for axis in "xyz"]
        + ["base_x", "base_y", "base_yaw"] * bool(arm.base)
        + ["virtual"]
    )

    def write_row() -> None:
        truth = arm.truth()
        cubes = [value for pose in truth.cubes.values() for value in pose[:3, 3]]
        row = [*truth.position, truth.torque_on.sum(), *truth.tool_position, *truth.tool_force]
        row += [*cubes, *(arm.base.pose if arm.base else ()), 1]
        writer.writerow([f"{epoch + truth.time:.4f}", *(f"{value:.7g}" for value in row)])
        arm.at(truth.time + TRUTH_PERIOD, write_row)

    write_row()


def show(
    arm: VirtualArm, stop: threading.Event, on_open: Callable[[], None] = lambda: None
) -> None:
    """Draw the arm in a window until that is closed or `stop` is set. It only watches."""
    from mujoco.viewer import launch_passive

    model, data = copy.copy(arm.model), arm.snapshot()  # the viewer may edit its model
    with launch_passive(model, data, show_left_ui=False, show_right_ui=False) as viewer:
        on_open()
        while viewer.is_running() and not stop.wait(VIEWER_PERIOD):
            with viewer.lock():
                arm.snapshot(data)
            viewer.sync()
