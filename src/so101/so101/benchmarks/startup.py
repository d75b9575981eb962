"""How long the command line takes to start, against the imports that no such program can avoid.

Times are CPU seconds of fresh processes. Each is the least of several, taken in turn, after one
run that fills the caches of bytecode, compiled kernels and the URDF.
"""

import os
import resource
import subprocess
import sys

REPEATS = 7
BASELINE = "import numpy, typer, rich.console"
RUNS = {
    BASELINE: ["-c", BASELINE],
    "so101 --help": ["-m", "so101", "--help"],
    "so101 ik 0.2 0 0.1": ["-m", "so101", "ik", "0.2", "0", "0.1"],
}


def cpu_seconds(arguments: list[str]) -> float:
    # The command line uses one BLAS thread, and idle ones would make the baseline look slower.
    environment = {**os.environ, "OPENBLAS_NUM_THREADS": "1", "PYTHONDONTWRITEBYTECODE": ""}
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([sys.executable, *arguments], check=True, capture_output=True, env=environment)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> None:
    rounds = [[cpu_seconds(run) for run in RUNS.values()] for _ in range(1 + REPEATS)]
    least = [min(times) for times in zip(*rounds[1:], strict=True)]
    print(f"{'':<36}{'CPU [s]':>8}{'ratio':>8}")
    for name, seconds in zip(RUNS, least, strict=True):
        print(f"{name:<36}{seconds:8.2f}{seconds / least[0]:8.1f}")


if __name__ == "__main__":
    main()
