"""From what a user names with `--like` to a twin."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

import numpy as np

from so101_controllers.laws.base import Twin
from so101_controllers.laws.mimic.twin import ProfileTwin, with_lerobots_ramp
from so101_description.errors import So101Error
from so101_description.robot import JOINT_NAMES, NAMED_POSES, JointLimits, named_pose
from so101_description.servo.profile import Profile
from so101_description.servo.profile_file import load_profile

NUDGE, FURTHEST, STILL = 0.05, 0.4, 0.03  # [rad] a twin's trial step, and what it may then do

Progress = Callable[[str], AbstractContextManager[Callable[[float], None]]]


def twin_of(
    like: str | Path | Profile,
    limits: JointLimits,
    progress: Progress = lambda label: nullcontext(lambda fraction: None),
) -> Twin:
    """`like` is a profile or its file, an MJCF file, or recordings, which are fitted now.

    `limits` are the calibration's, by which LeRobot's units become radians.
    """
    name = "that profile" if isinstance(like, Profile) else like
    try:
        twin = _twin(like, limits, progress)
        _check_tame(twin)
    except So101Error as error:
        raise So101Error(f"the arm cannot be like {name}: {error}") from None
    return twin


def _twin(like: str | Path | Profile, limits: JointLimits, progress: Progress) -> Twin:
    if isinstance(like, Profile):
        return ProfileTwin(with_lerobots_ramp(like))
    path = Path(like).expanduser()
    suffix = path.suffix.lower()
    if not path.exists():
        raise So101Error("there is no such file; give a profile, a LeRobot dataset or an MJCF file")
    if suffix in (".urdf", ".xacro"):
        raise So101Error("a URDF has no actuators; give the MJCF file, which ends in .xml")
    if suffix in (".yaml", ".yml"):
        return _twin(load_profile(path), limits, progress)
    if suffix in (".xml", ".mjcf"):
        from so101_controllers.laws.mimic.mjcf import MjcfTwin  # MuJoCo is slow to import

        return MjcfTwin(path)
    return ProfileTwin(_fitted(path, limits, progress))


def _check_tame(twin: Twin) -> None:
    """The arm will do whatever the twin does, so that must stay near its goal and come to rest."""
    steps = max(round(0.01 / twin.step), 1)
    for name in NAMED_POSES:
        start = named_pose(name)
        goal = start - NUDGE * np.sign(start - 0.01)
        twin.place(start)
        rows = np.array([twin.advance(steps, goal) for _ in range(round(2.0 / steps / twin.step))])
        strays = ~(np.abs(rows - goal).max(axis=0) < FURTHEST)
        swings = ~(np.ptp(rows[-len(rows) // 4 :], axis=0) < STILL)
        if (wild := strays | swings).any():
            fault = "does not come to rest" if swings[wild.argmax()] else "strays from its goal"
            raise So101Error(
                f"its {JOINT_NAMES[wild.argmax()]} {fault} in the pose {name}; check that it is "
                "stable, strong enough for its load, and takes radians over the arm's whole range"
            )


def _fitted(path: Path, limits: JointLimits, progress: Progress) -> Profile:
    from so101_estimation.identification.fit import fit_profile  # slow to import
    from so101_estimation.logs.read import read_logs, recordings_in

    try:
        logs = [log for file in recordings_in(path) for log in read_logs(file, limits=limits)]
        with progress(f"Fitting {path.name} (a profile from `so101 fit` saves this wait)") as step:
            profile = fit_profile(logs, progress=step).profile
    except So101Error as error:
        raise So101Error(
            f"{error}. The options for recordings are those of `so101 fit`, so make a profile with "
            "that, and name the profile"
        ) from None
    return profile
