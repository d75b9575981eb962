"""The watchdog's limits. A profile's `watchdog` section overrides them, by name."""

import math
from dataclasses import dataclass, fields
from typing import Any

from so101_description.errors import So101Error
from so101_description.servo.profile import Profile, ProfileError
from so101_description.servo.profile_sections import watchdog_in
from so101_estimation.watchdog.contact import CONTACT_GAP

# [m] How far the model may overlap the table, and anything else. With LeRobot's zeros, real
# recordings of free motion dip up to 6.7 cm below the model's table.
ROUGH_OVERLAPS, MEASURED_OVERLAPS = (0.08, 0.015), (0.01, 0.005)
PITCH_JOINTS = slice(1, 4)  # whose zeros decide the tool's height


class WatchdogError(So101Error):
    """A limit that makes no sense, or a path that the watchdog would stop."""


@dataclass(frozen=True)
class WatchdogLimits:
    contact_gap: float  # [rad] unexplained torque / stiffness that counts as a collision
    table_overlap: float  # [m]
    overlap: float  # [m] with the arm itself or an obstacle
    following_error: float = 0.35  # [rad] `direct` sags 0.2 with 200 g on the softest servo
    tool_speed: float = 2.5  # [m/s] the fastest shared episode reaches 1.6 at full speed
    workspace_lower: tuple[float, ...] = (-1.0, -1.0, -1.0)  # [m] of the tool; beyond its reach
    workspace_upper: tuple[float, ...] = (1.0, 1.0, 1.0)
    stop_distance: float = 0.3  # [m] to a person, at which the arm holds
    free_distance: float = 1.0  # [m] from which it may use its full speed
    distance_timeout: float = 0.5  # [s] a distance sensor that falls silent counts as 0 m

    def __post_init__(self) -> None:
        for field in fields(self):
            value, is_corner = getattr(self, field.name), field.name.startswith("workspace")
            if is_corner and not (
                isinstance(value, tuple) and list(map(_finite, value)) == [1] * 3
            ):
                raise WatchdogError(f"watchdog {field.name} is {value!r}; give [x, y, z] in metres")
            if not is_corner and not (_finite(value) and value > 0):
                raise WatchdogError(f"watchdog {field.name} is {value!r}; give a number above 0")
        corners = zip(self.workspace_lower, self.workspace_upper, strict=True)
        if any(lower >= upper for lower, upper in corners):
            raise WatchdogError("watchdog workspace_lower must be below workspace_upper in x, y, z")
        if self.stop_distance >= self.free_distance:
            raise WatchdogError("watchdog stop_distance must be less than free_distance")

    @classmethod
    def for_profile(cls, profile: Profile) -> "WatchdogLimits":
        """As tight as what has been measured of this arm allows, then the profile's own values."""
        measured = set(profile.zero_source[PITCH_JOINTS]) == {"geometry"}
        table_overlap, overlap = MEASURED_OVERLAPS if measured else ROUGH_OVERLAPS
        gap = CONTACT_GAP["stock" if profile.source == "stock" else "fitted"]
        values: dict[str, Any] = {
            "contact_gap": gap,
            "table_overlap": table_overlap,
            "overlap": overlap,
        }
        try:
            return cls(**values | watchdog_in(profile.sections))
        except ProfileError as error:
            raise WatchdogError(f"the profile's {error}") from None


def _finite(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and math.isfinite(value)
