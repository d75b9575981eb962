"""Wheeled bases: from the wheels' turning to the base's motion and back, and odometry.

A pose is x and y [m] and yaw [rad] on the floor. A twist is the rate of those along the base's own
axes, with x forward and y to the left, and a shift is a twist times a time.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from so101_description.robot import BaseSpec, Matrix, ModelError, Vector
from so101_description.servo.profile import Profile, ProfileError
from so101_description.servo.profile_sections import check_keys

SECTION = "wheels"
PLAUSIBLE = 0.2  # the share by which a measured radius or distance may differ from the model's


@dataclass(frozen=True, eq=False)
class Wheels:
    """A wheel rolls  cos(heading) vx + sin(heading) vy + lever ω  of floor in a second."""

    headings: Vector  # [rad] along which each rolls when it turns forward
    levers: Vector  # [m]
    radii: Vector  # [m]

    @classmethod
    def omni(cls, bearings: ArrayLike, distance: float, radii: ArrayLike) -> Self:
        """Omni wheels at `bearings` [rad], `distance` [m] out, which roll anticlockwise."""
        headings = np.asarray(bearings, float) + math.pi / 2
        each = np.ones(len(headings))
        return cls(headings, distance * each, np.asarray(radii, float) * each)

    @classmethod
    def differential(cls, track: float, radii: ArrayLike) -> Self:
        """A left and a right wheel, `track` [m] apart. Such a base cannot move sideways."""
        levers = np.array([-track / 2, track / 2])
        return cls(np.zeros(2), levers, np.asarray(radii, float) * np.ones(2))

    @classmethod
    def nominal(cls, base: BaseSpec) -> Self:
        return cls.omni(base.bearings, base.distance, base.radius)

    @property
    def distance(self) -> float:
        """[m] from the middle to a wheel."""
        return float(np.abs(self.levers).mean())

    @property
    def is_holonomic(self) -> bool:
        return len(self.radii) > 2

    def speeds(self, twist: ArrayLike) -> Vector:
        """[rad/s] of each wheel."""
        return self._rolling @ np.asarray(twist, float) / self.radii

    def twist(self, speeds: ArrayLike) -> Vector:
        """The inverse of `speeds`. Given angles [rad], it gives a shift."""
        return self.from_rolling @ (self.radii * np.asarray(speeds, float))

    def odometry(self, angles: Matrix) -> Matrix:
        """The pose at each row of the wheels' angles [rad], from (0, 0, 0) at the first."""
        shifts = np.diff(angles, axis=0, prepend=angles[:1]) * self.radii @ self.from_rolling.T
        yaw, half = np.cumsum(shifts[:, 2]), shifts[:, 2] / 2
        chords = (shifts[:, 0] + 1j * shifts[:, 1]) * np.sinc(half / math.pi)
        place = np.cumsum(chords * np.exp(1j * (yaw - half)))
        return np.column_stack([place.real, place.imag, yaw])

    @cached_property
    def from_rolling(self) -> Matrix:
        """From the floor [m] that each wheel has rolled, to a shift."""
        return np.linalg.pinv(self._rolling).astype(np.float64)

    @cached_property
    def _rolling(self) -> Matrix:
        return np.column_stack([np.cos(self.headings), np.sin(self.headings), self.levers])


def turning(yaw: float) -> Matrix:
    """Takes a twist or a shift from the axes of a base at `yaw` [rad] to the floor's."""
    cos, sin = math.cos(yaw), math.sin(yaw)
    return np.array([[cos, -sin, 0.0], [sin, cos, 0.0], [0.0, 0.0, 1.0]])


def advance(pose: Vector, shift: Vector) -> Vector:
    """The pose after a shift at a steady twist, which is along an arc."""
    half = float(shift[2]) / 2
    chord = math.sin(half) / half if half else 1.0
    return np.asarray(pose + turning(pose[2] + half) @ (shift * (chord, chord, 1.0)))


def seen_from(origin: Vector, pose: Vector) -> Vector:
    """`pose` in the frame of a base that is at `origin`."""
    return np.asarray(turning(-origin[2]) @ (pose - origin))


def ideal_wheels(base: BaseSpec) -> Wheels:
    """The model's, with each turning the other way: what is shown to ros2_control."""
    return Wheels.omni(base.bearings, base.distance, -base.radius)


def base_of(profile: Profile) -> BaseSpec:
    if profile.spec.base is None:
        raise ModelError(f"the {profile.spec.name} has no wheels; give the model lekiwi")
    return profile.spec.base


def wheels_of(profile: Profile) -> Wheels:
    """As `so101 calibrate-base` measured them, or else as the model has them."""
    base = base_of(profile)
    if SECTION not in profile.sections:
        return Wheels.nominal(base)
    section = check_keys(profile.sections[SECTION], SECTION, ("radii", "distance"), remarks=True)
    try:
        radii = np.array(section["radii"], float).reshape(len(base.wheels))
        wheels = Wheels.omni(base.bearings, float(section["distance"]), radii)
    except (KeyError, TypeError, ValueError):
        wheels = None
    if wheels is None or not is_plausible(wheels, base):
        raise ProfileError(
            f"the profile's `{SECTION}` needs three `radii` near {base.radius} and a `distance` "
            f"near {base.distance}, in metres; correct it, or run `so101 calibrate-base`"
        )
    return wheels


def is_plausible(wheels: Wheels, base: BaseSpec) -> bool:
    ratios = np.append(wheels.radii / base.radius, wheels.distance / base.distance)
    return bool((np.abs(ratios - 1.0) <= PLAUSIBLE).all())


def with_wheels(profile: Profile, wheels: Wheels) -> Profile:
    section = {"radii": wheels.radii.round(6).tolist(), "distance": round(wheels.distance, 6)}
    return profile.with_section(SECTION, section)
