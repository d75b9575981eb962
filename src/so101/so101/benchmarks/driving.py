"""LeKiwi's figures: how far it strays, how well it knows its place, and how soon it stops.

python -m so101.benchmarks.driving          in lock-step
python -m so101.benchmarks.driving stops    in real time
"""

import math
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from so101.session.loop import Session
from so101.tasks.calibrate_base import calibrate_base
from so101.tasks.drive import drive, plan_drive
from so101.tasks.rehearsal import lend_an_imu
from so101.trials.driving import Filming, Tape, Trail, with_front_camera
from so101.trials.laps import LAPS, differential_stray, markers_around
from so101.trials.runaway import run_away
from so101.trials.virtual import virtual_session
from so101_description.model.wheels import with_wheels
from so101_description.servo.profile import Profile, stock_profile
from so101_estimation.camera.markers import MarkerFinder
from so101_hardware.virtual import named_arm

SEEDS = range(100, 108)  # no gain was chosen on these
CASES = (  # what it has, the lap, and how many. It faces along the path, unless it goes sideways
    ("stock", "oval", 1),
    ("stock, sideways", "oval", 1),
    ("calibrated", "oval", 1),
    ("calibrated", "square", 1),
    ("stock, gyro", "oval", 1),
    ("calibrated, gyro", "oval", 1),
    ("calibrated", "oval", 5),
    ("stock, gyro", "oval", 5),
    ("stock, markers", "oval", 5),
    ("stock, gyro, markers", "oval", 5),
)


@contextmanager
def robot(seed: int, profile: Profile) -> Iterator[Session]:
    with virtual_session(named_arm("lifelike", seed=seed, model="lekiwi"), profile) as session:
        yield session


def calibrated(seed: int, profile: Profile) -> Profile:
    with robot(seed, profile) as session:
        tape = Tape(session, seed)
        return with_wheels(profile, calibrate_base(session, 1.5, tape.prepare, tape.measure).wheels)


def run(seed: int, profile: Profile, senses: str, lap: str, laps: int) -> list[float]:
    """[cm] the worst stray by the estimate and in truth, and how far estimate and odometry end."""
    path = np.tile(LAPS[lap], (laps, 1))
    with robot(seed, profile) as session:
        trail = Trail(session)
        if "gyro" in senses:
            lend_an_imu(session)
        if "markers" in senses:
            markers = markers_around(path)
            Filming(session, MarkerFinder(profile, markers), markers, seed)
        course = plan_drive(session, path, 0.26, face="sideways" not in senses)
        driven = drive(session, course)
    truth = trail.at(driven.began + driven.time)
    ends = [math.dist(poses[-1, :2], truth[-1, :2]) for poses in (driven.pose, driven.odometry)]
    return [driven.max_cm, 100 * course.strays(truth).max(), *(100 * end for end in ends)]


def stops() -> None:
    print("LeKiwi at full speed: how far it goes after a signal, median / worst of 5 [cm]")
    for name in ("SIGKILL", "SIGSTOP"):
        ways = [100 * run_away("command", name)[0] for _ in range(5)]
        print(f"  {name}  {np.median(ways):.1f} / {max(ways):.1f}")


def main() -> None:
    print("A differential drive that knows its pose, at 0.4 m/s: the worst stray [cm]")
    for lap, path in LAPS.items():
        strays = [100 * differential_stray(path, 0.4, look) for look in (0.25, 0.1, None)]
        print(f"  {lap:8}" + "0.25 m: {:.1f}, 0.1 m: {:.1f}, ours: {:.1f}".format(*strays))
    stock = with_front_camera(stock_profile(model="lekiwi"))
    measured = {seed: calibrated(seed, stock) for seed in SEEDS}
    print("LeKiwi, median / worst [cm]: stray by its estimate; true stray; error of the estimate")
    print("at the end; and that of odometry")
    for senses, lap, laps in CASES:
        profiles = measured if "calibrated" in senses else dict.fromkeys(SEEDS, stock)
        rows = np.array([run(seed, profiles[seed], senses, lap, laps) for seed in SEEDS])
        cells = (f"{np.median(column):5.1f} /{column.max():5.1f}" for column in rows.T)
        print(f"  {laps} x {lap:7}{senses:22}", *cells, sep="  ", flush=True)


if __name__ == "__main__":
    stops() if sys.argv[1:] == ["stops"] else main()
