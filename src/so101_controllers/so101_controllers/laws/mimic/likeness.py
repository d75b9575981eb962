"""From what a user names with `--like` to a twin."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from so101_controllers.laws.base import Twin
from so101_controllers.laws.mimic.twin import ProfileTwin, with_lerobots_ramp
from so101_description.errors import So101Error
from so101_description.robot import JointLimits
from so101_description.servo.profile import Profile
from so101_description.servo.profile_file import load_profile

Progress = Callable[[str], AbstractContextManager[Callable[[float], None]]]


def twin_of(
    like: str | Path | Profile,
    limits: JointLimits,
    progress: Progress = lambda label: nullcontext(lambda fraction: None),
) -> Twin:
    """`like` is a profile or its file, an MJCF file, or recordings, which are fitted now.

    `limits` are the calibration's, by which LeRobot's units become radians.
    """
    if isinstance(like, Profile):
        return ProfileTwin(with_lerobots_ramp(like))
    path = Path(like).expanduser()
    if not path.exists():
        raise So101Error(
            f"there is no {path} to be like; give a profile, a LeRobot dataset or an MJCF file"
        )
    if path.suffix.lower() in (".yaml", ".yml"):
        return twin_of(load_profile(path), limits)
    if path.suffix.lower() not in (".xml", ".mjcf"):
        return ProfileTwin(_fitted(path, limits, progress))
    from so101_controllers.laws.mimic.mjcf import MjcfTwin  # MuJoCo is slow to import

    try:
        return MjcfTwin(path)
    except So101Error as error:
        raise So101Error(f"the arm cannot be like {path}: {error}") from None


def _fitted(path: Path, limits: JointLimits, progress: Progress) -> Profile:
    from so101_estimation.identification.fit import fit_profile  # slow to import
    from so101_estimation.logs.read import read_logs, recordings_in

    try:
        logs = [log for file in recordings_in(path) for log in read_logs(file, limits=limits)]
        with progress(f"Fitting {path.name} (a profile from `so101 fit` saves this wait)") as step:
            profile = fit_profile(logs, progress=step).profile
    except So101Error as error:
        raise So101Error(
            f"the arm cannot be like {path}: {error}. The options for recordings are those of "
            "`so101 fit`, so make a profile with that, and name the profile"
        ) from None
    return profile
