"""Random commands and mishaps on random virtual arms, held against the rules of stopping.

    python -m so101.benchmarks.stopping [HOURS [FIRST_SEED]]

Hours are simulated. Each seed is one arm and the commands that it is given, one after another.
"""

import logging
import sys
from collections import Counter
from itertools import count

import numpy as np

from so101.session.output import console
from so101.trials.stopping.desk import Desk
from so101.trials.stopping.rules import broken_rules
from so101.trials.stopping.steps import random_step

STEPS = 40  # for each arm


def main() -> None:
    hours = float(sys.argv[1]) if len(sys.argv) > 1 else 24.0
    console.quiet = True
    logging.disable(logging.WARNING)
    seconds, tally = 0.0, Counter[str]()
    for seed in count(int(sys.argv[2]) if len(sys.argv) > 2 else 0):
        desk, random = Desk(seed), np.random.default_rng(seed)
        for index in range(STEPS):
            episode = desk.run(random_step(random))
            broken = broken_rules(episode)
            for text in broken:
                print(f"seed {seed}, step {index}: {text}\n  {episode.step}\n  {episode.error}")
            tally.update(commands=1, mishaps=episode.struck is not None, broken=len(broken))
            desk.mend(episode)
        seconds += desk.arm.time
        print(f"{seconds / 3600:.2f} h to seed {seed}: {dict(tally)}", flush=True)
        if seconds >= 3600 * hours:
            sys.exit(bool(tally["broken"]))


if __name__ == "__main__":
    main()
