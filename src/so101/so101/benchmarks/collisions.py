"""The force of a collision against its speed: python -m so101.benchmarks.collisions [ARM ...]

ARM is as in `so101.benchmarks.touch`.
"""

import sys

from so101.benchmarks.touch import bench_for
from so101.trials.collision import WAYS, collide

SPEEDS = (0.005, 0.02, 0.05, 0.1, 0.2, 0.4)  # [m/s]


def main() -> None:
    print(f"{'Tool speed [cm/s]':20}", *(f"{100 * speed:16g}" for speed in SPEEDS))
    for name in sys.argv[1:] or ["typical", "stock"]:
        for way in WAYS:
            stops = (collide(bench_for(name), way, speed) for speed in SPEEDS)
            cells = (f"{stop.force:5.1f} N {1000 * stop.delay:5.0f} ms" for stop in stops)
            print(f"{name + ', ' + way:20}", *cells, flush=True)


if __name__ == "__main__":
    main()
