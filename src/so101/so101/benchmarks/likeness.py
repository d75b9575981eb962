"""Virtual arms against a real one's recordings: error, slow ripple, ringing and reversal.

python -m so101.benchmarks.likeness LOG... [--arm typical --arm nominal]

Each arm gets the recorded goals through the driver, with the firmware's ramp off, and is fitted to
nothing. Its readings and the real ones then go through the same measures.
"""

from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from scipy.signal import butter, filtfilt, welch

from so101.trials.virtual import virtual_session
from so101_controllers.targets.sampled import SampledTarget
from so101_description.robot import ARM, JOINT_NAMES, TICK, Matrix, Vector
from so101_description.servo.profile import ServoSettings
from so101_estimation.identification.signals import typical_period
from so101_estimation.logs import Log, read_log
from so101_hardware.virtual import named_arm

SLOWEST_RIPPLE = 1.2  # [Hz]
CREEPING = (0.012, 0.08)  # [rad/s] of the goal
RINGING = np.linspace(2.5, 6.0, 15)  # [Hz]
SLOW_REVERSAL = 0.3  # [rad/s] of the goal, half a second after it has turned
TURNED = 2 * TICK  # a joint has followed a reversal when it has come back this far


def rerun(log: Log, name: str) -> Matrix:
    """The readings of the named virtual arm under the log's goals, at the log's rows."""
    goal, time = np.nan_to_num(log.column("goal")), log.time - log.time[0]
    target, rate = SampledTarget(time, goal, 1e-6), 1.0 / typical_period(time)
    arm = named_arm(name, start=goal[0])
    with virtual_session(arm, controller="direct", rate=rate, settings=ServoSettings()) as session:
        session.watchdog = None  # the recorded arm's zeros put some of its poses below the table
        run = session.follow(target).log
    return np.transpose([np.interp(time, run.time, joint) for joint in run.column("position").T])


def ripple(goal: Vector, position: Vector, rate: float) -> Vector:
    """[rad] the quick part of the error, in the rows where the goal creeps."""
    speed = np.abs(np.gradient(filtfilt(*butter(2, 1.0, fs=rate), goal))) * rate
    quick = filtfilt(*butter(2, SLOWEST_RIPPLE, "high", fs=rate), position - goal)
    return quick[(speed > CREEPING[0]) & (speed < CREEPING[1])]


def ringing(goal: Vector, position: Vector, rate: float) -> Vector:
    """[rad²/Hz] the error's power at each of RINGING. The goals should be smooth."""
    return np.interp(RINGING, *welch(position - goal, rate, nperseg=round(4.0 * rate)))


def lost_motion(goal: Vector, position: Vector, rate: float) -> list[float]:
    """[rad] that the goal travels after each slow reversal, until the joint has turned too."""
    smooth, span, lost = filtfilt(*butter(2, 1.0, fs=rate), goal), round(2.0 * rate), []
    speed = np.gradient(smooth) * rate
    for at in np.flatnonzero(speed[:-span] * speed[1 : 1 - span] < 0.0):
        later = speed[at + span // 4]
        if CREEPING[0] < abs(later) < SLOW_REVERSAL and np.all(
            speed[at + 1 : at + span] * later > 0
        ):
            onward = np.sign(later) * position[at : at + span]
            if (turned := onward - np.minimum.accumulate(onward) >= TURNED - 1e-4).any():
                lost.append(abs(smooth[at + turned.argmax()] - smooth[at]))
    return lost


def measures(logs: list[Log], positions: list[Matrix], joint: int) -> dict[str, float]:
    runs = [
        (log.column("goal")[:, joint], position[:, joint], 1.0 / typical_period(log.time))
        for log, position in zip(logs, positions, strict=True)
    ]
    errors = [
        p[:, joint] - log.column("position")[:, joint]
        for log, p in zip(logs, positions, strict=True)
    ]
    power = np.mean([ringing(*run) for run in runs], axis=0)
    lost = [travel for run in runs for travel in lost_motion(*run)]
    return {
        "from the real arm [mrad]": 1000
        * float(np.median([np.sqrt(np.mean(e**2)) for e in errors])),
        "ripple [mrad]": 1000 * float(np.concatenate([ripple(*run) for run in runs]).std()),
        "ringing [mrad]": 1000 * float(np.sqrt(power.mean() * np.ptp(RINGING))),
        "its middle [Hz]": float(np.average(RINGING, weights=power)),
        "lost in a reversal [mrad]": 1000 * float(np.median(lost)) if lost else np.nan,
    }


def main(logs: list[Path], arm: Annotated[list[str] | None, typer.Option()] = None) -> None:
    recorded = [read_log(path) for path in logs]
    arms = {"real": [log.column("position") for log in recorded]}
    arms |= {name: [rerun(log, name) for log in recorded] for name in arm or ["typical", "nominal"]}
    joints = range(len(JOINT_NAMES[ARM]))
    found = {name: [measures(recorded, each, j) for j in joints] for name, each in arms.items()}
    print(f"{'':36}", *(f"{name:>14}" for name in JOINT_NAMES[ARM]))
    for measure in found["real"][0]:
        for name, row in found.items():
            print(f"{measure + ', ' + name:36}", *(f"{one[measure]:14.2f}" for one in row))


if __name__ == "__main__":
    typer.run(main)
