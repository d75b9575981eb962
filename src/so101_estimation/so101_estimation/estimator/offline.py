"""Running the estimator over a recording."""

from collections.abc import Iterator

import numpy as np

from so101_description.servo.profile import Profile
from so101_description.servo.reading import Reading
from so101_estimation.estimator.estimate import Estimate
from so101_estimation.estimator.kalman import Estimator
from so101_estimation.logs import Log


def estimates(log: Log, profile: Profile, estimator: Estimator | None = None) -> Iterator[Estimate]:
    """An estimate for each row, as if it had been made live. Absent joints stay at zero."""
    estimator = estimator or Estimator(profile)
    shift = profile.zero_correction - log.zero_correction
    goal, position = (np.nan_to_num(log.column(kind) + shift) for kind in ("goal", "position"))
    for row, time in enumerate(log.time.tolist()):
        last = max(row - 1, 0)
        written = float(log.time[last]) + log.goal_delay
        yield estimator.update(Reading(time, position[row], goal[last], written))
