"""A trained policy on a virtual arm, in lock-step behind the guard."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from lerobot.policies import make_pre_post_processors
from lerobot.policies.act.modeling_act import ACTPolicy
from lerobot_robot_so101_control.units import Units

from so101.benchmarks.policy.teaching import ASIDE, PLACE
from so101.session.errors import StoppedError
from so101.trials import lifting
from so101.trials.chunking import roll_out
from so101.trials.virtual import virtual_session
from so101_description.model.dynamics import ArmModel
from so101_description.robot import Matrix, Vector
from so101_description.servo.profile import Profile
from so101_hardware.virtual import named_arm

DURATION = 6.0  # [s] half again as long as a demonstration
LATENCY = 0.02  # [s] that a chunk is taken to need


class Attempt(NamedTuple):
    lifted: bool
    tool: Matrix | None  # [m] its true path, unless the guard stopped the arm
    jerk: float  # [rad/s³] at the seams


class Trained:
    def __init__(self, folder: Path) -> None:
        torch.set_num_threads(1)
        self._policy = ACTPolicy.from_pretrained(folder)
        self._before, self._after = make_pre_post_processors(self._policy.config, str(folder))

    def chunk(self, state: Vector, place: Vector) -> Matrix:
        """In LeRobot's units."""
        seen = {"observation.state": state, PLACE: place}
        batch = {
            name: torch.tensor(value, dtype=torch.float32)[None] for name, value in seen.items()
        }
        with torch.inference_mode():
            chunk = self._after(self._policy.predict_action_chunk(self._before(batch)))
        return np.array(chunk[0].tolist())


trained = cache(Trained)


def attempt(
    folder: Path,
    name: str,
    profile: Profile,
    law: str,
    like: Profile | None,
    whole: bool,
    steps: int,
    seed: int,
) -> Attempt:
    """With the first `steps` of each chunk. A stop by the guard is a failure.

    The watchdog is off, as the stock follower has none.
    """
    place = lifting.draw_place(np.random.default_rng([1, seed]))
    arm = named_arm(name, world=lifting.world_with(ASIDE), seed=seed)
    units = Units(arm.calibration, profile.zero_correction, degrees=True)

    def policy(time: float, position: Vector) -> Matrix:
        return units.to_radians(trained(folder).chunk(units.to_lerobot(position), place)[:steps])

    try:
        with virtual_session(arm, profile, controller=law, like=like) as session:
            session.watchdog = None
            session.move_to(lifting.START, speed=2.0, record=False)
            arm.place_cube(lifting.centre_at(place))
            run = roll_out(session, arm, policy, DURATION, LATENCY, whole)
            lifted = lifting.is_lifted(arm.cube_position())
    except StoppedError:
        return Attempt(False, None, np.nan)
    model = ArmModel()
    return Attempt(lifted, np.array([model.tool_position(q) for q in run.position]), run.jerk())
