"""Programs that tests and benchmarks run beside themselves."""

import itertools
import json
import os
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import numpy as np

from so101_description.errors import So101Error
from so101_description.robot import JOINT_COUNT, Matrix, Vector

STARTUP_TIME = 150.0  # [s] a first start compiles, perhaps on a busy computer
LEAN_LAUNCH = ("ros2", "launch", "so101_bringup", "arm.launch.py", "use_planner:=false")
_domains = itertools.count(37 * os.getpid())


def fresh_domain() -> str:
    """A ROS_DOMAIN_ID that is not the default one, and differs from call to call."""
    return str(1 + next(_domains) % 100)


class Process:
    """A program with its own process group and a log file. Leaving the block kills the group."""

    def __init__(self, command: Sequence[object], log: Path) -> None:
        self._log = log
        with log.open("wb") as file:
            self._process = subprocess.Popen(
                [str(word) for word in command],
                stdin=subprocess.DEVNULL,
                stdout=file,
                stderr=file,
                process_group=0,
            )
        self.pid = self._process.pid

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(ProcessLookupError):
            self.signal(signal.SIGKILL)
        self._process.wait()

    @property
    def output(self) -> str:
        return self._log.read_text(encoding="utf-8", errors="replace")

    def signal(self, number: int = signal.SIGINT) -> None:
        """Signal the whole group, as a terminal does."""
        os.killpg(self.pid, number)

    def child(self, program: str) -> Any:
        """The `psutil.Process` of a program or Python module that this one has started."""
        import psutil  # only tests and benchmarks have it

        children = psutil.Process(self.pid).children(recursive=True)
        return next(one for one in children if any(w.endswith(program) for w in one.cmdline()[:3]))

    def wait(self, timeout: float = STARTUP_TIME) -> int:
        return self._process.wait(timeout)

    def wait_for(self, text: str, timeout: float = STARTUP_TIME) -> None:
        """Until the program has printed `text`."""
        deadline = time.monotonic() + timeout
        while True:
            is_over = self._process.poll() is not None or time.monotonic() > deadline
            if text in self.output:
                return
            if is_over:
                raise So101Error(f"{text!r} never came; the program printed:\n{self.output}")
            time.sleep(0.05)


class Simulator(Process):
    """`so101 sim`; and, if it is `watched`, the truth about its arm."""

    def __init__(self, folder: Path, *options: object, watched: bool = True) -> None:
        self._truth = folder / "truth.csv"
        command = [sys.executable, "-m", "so101", "sim", "--json", *options]
        super().__init__(command + ["--truth", self._truth] * watched, folder / "sim.log")
        self.wait_for("listening")
        self.port = json.loads(self.output[self.output.index("{") :].splitlines()[0])["port"]

    @property
    def position(self) -> Vector:
        return self._last_row()[1 : 1 + JOINT_COUNT]

    @property
    def history(self) -> Matrix:
        """[rad] every pose so far."""
        whole_lines = self._truth.read_text(encoding="utf-8").split("\n")[1:-1]
        return np.loadtxt(whole_lines, delimiter=",", usecols=range(1, 1 + JOINT_COUNT))

    @property
    def base_pose(self) -> Vector:
        """x, y [m] and yaw [rad] of a robot on wheels."""
        return self._last_row()[-4:-1]

    @property
    def servos_with_torque(self) -> int:
        return int(self._last_row()[1 + JOINT_COUNT])

    def track(self, *arguments: object) -> dict[str, Any]:
        """The result of `so101 track` on this arm."""
        words = ["track", "--port", self.port, "--yes", "--json", *map(str, arguments)]
        done = subprocess.run([sys.executable, "-m", "so101", *words], capture_output=True)
        if "error" in (result := json.loads(done.stdout)):
            raise So101Error(result["error"])
        return result

    def _last_row(self) -> Vector:
        whole_lines = self._truth.read_text(encoding="utf-8").rsplit("\n", 2)
        return np.array(whole_lines[1].split(","), np.float64)
