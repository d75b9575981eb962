"""A virtual base at full speed whose program is killed or frozen, through a port in real time."""

import math
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from so101.trials.browsing import served_arm
from so101_hardware.virtual import named_arm

PROGRAMS = {
    "command": ["-m", "so101", "drive", "far.csv", "--speed", "0.3", "--yes", "--port"],
    "script": [
        "-c",
        "import so101, sys; so101.connect(sys.argv[1], model='lekiwi').drive([(20, 0)], 0.3)",
    ],
}
CRUISING, WATCHED_FOR, PATIENCE = 0.26, 1.5, 120.0  # [m/s], [s], [s]


def wait(condition: Callable[[], bool]) -> None:
    deadline = time.perf_counter() + PATIENCE
    while not condition():
        if time.perf_counter() > deadline:
            raise TimeoutError("the virtual base did not get there")
        time.sleep(0.002)


def run_away(program: str, signal_name: str) -> tuple[float, float]:
    """How far [m] the base goes after the program gets the signal, and its last speed."""
    robot = named_arm("typical", model="lekiwi")
    base = robot.base
    assert base is not None
    with tempfile.TemporaryDirectory() as folder, served_arm(robot) as server:
        Path(folder, "far.csv").write_text("x,y\n20,0\n")
        words = [sys.executable, *PROGRAMS[program], server.path]
        quiet = subprocess.DEVNULL
        with subprocess.Popen(words, cwd=folder, stdout=quiet, start_new_session=True) as process:
            try:
                wait(lambda: base.speed > CRUISING and base.pose[0] > 0.2)
                start, until = base.pose, robot.time + WATCHED_FOR
                os.killpg(process.pid, getattr(signal, signal_name))
                wait(lambda: robot.time > until)
                return math.dist(base.pose[:2], start[:2]), base.speed
            finally:
                process.kill()
