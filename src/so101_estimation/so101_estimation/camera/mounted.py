"""A calibrated camera on the wrist or beside the arm, and its place in the profile."""

import re
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from so101_description.errors import So101Error
from so101_description.model.frames import pose_from_xyzw, xyzw_of
from so101_description.robot import JOINT_COUNT, SO101, TOOL_FRAME, Matrix, Vector
from so101_description.servo.profile import Profile
from so101_estimation.camera.lens import CameraError, Intrinsics, fault

SECTION = "cameras"
BASE_FRAME = SO101.base_frame
MAX_RANGE = 3.0  # [m] towards the horizon, a pixel spans more table than the arm can reach


class Mount(StrEnum):
    WRIST = "wrist"  # turns with the fixed jaw
    FIXED = "fixed"

    @property
    def parent_frame(self) -> str:
        return TOOL_FRAME if self is Mount.WRIST else BASE_FRAME


@dataclass(frozen=True, eq=False)
class Camera:
    name: str
    intrinsics: Intrinsics
    mount: Mount
    parent_from_camera: Matrix
    # [rad] the profile's when the camera was calibrated; its pose holds only with these
    zero_correction: Vector = field(default_factory=lambda: np.zeros(JOINT_COUNT))

    def __post_init__(self) -> None:
        check_name(self.name)

    @property
    def frame(self) -> str:
        return f"{self.name}_camera_optical_frame"

    def base_from_camera(self, base_from_tool: Matrix | None = None) -> Matrix:
        """A wrist camera needs the tool's pose at the time that the image was taken."""
        if self.mount is Mount.FIXED:
            return self.parent_from_camera
        if base_from_tool is None:
            raise CameraError(
                f"the camera {self.name} is on the wrist, so it needs the arm's pose when the "
                "image was taken; add --joints"
            )
        return base_from_tool @ self.parent_from_camera

    def warnings(self, profile: Profile) -> list[str]:
        if np.allclose(self.zero_correction, profile.zero_correction, rtol=0, atol=1e-3):
            return []
        return [
            f"the joint zeros have changed since the camera {self.name} was calibrated; "
            "run `so101 camera hand-eye` again, on the same images"
        ]


def table_point(
    intrinsics: Intrinsics, base_from_camera: Matrix, pixel: ArrayLike, height: float = 0.0
) -> Vector:
    """The point [m] in the base frame that a pixel sees on the level plane z = `height`."""
    u, v = np.asarray(pixel, float)
    if not (-0.5 <= u <= intrinsics.width - 0.5 and -0.5 <= v <= intrinsics.height - 0.5):
        raise CameraError(
            f"pixel ({u:g}, {v:g}) is outside the {intrinsics.width} x {intrinsics.height} image "
            "that the intrinsics are for; give a pixel of an image of that size"
        )
    eye = base_from_camera[:3, 3]
    ray = base_from_camera[:3, :3] @ intrinsics.rays((u, v))[0]
    drop = height - eye[2]
    if not (drop * ray[2] > 0 and abs(drop) * np.linalg.norm(ray) <= MAX_RANGE * abs(ray[2])):
        raise CameraError(
            f"pixel ({u:g}, {v:g}) does not see the plane z = {height:g} m within "
            f"{MAX_RANGE:g} m; choose a pixel on the table, and give the height in metres"
        )
    return eye + drop / ray[2] * ray


def check_name(name: str) -> None:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", name):
        raise CameraError(
            f"{name!r} cannot name a camera's frame and topics; use letters, digits and _"
        )


def with_camera(profile: Profile, camera: Camera) -> Profile:
    """The profile with this camera, beside any others that it has."""
    pose = camera.parent_from_camera
    entry = {
        "mount": str(camera.mount),
        "position": pose[:3, 3].round(6).tolist(),
        "quaternion_xyzw": xyzw_of(pose).round(8).tolist(),
        "zero_correction": camera.zero_correction.round(6).tolist(),
        "intrinsics": camera.intrinsics.to_document(),
    }
    return profile.with_section(SECTION, {**_entries(profile), camera.name: entry})


def cameras_in(profile: Profile) -> list[Camera]:
    return [_camera(name, entry) for name, entry in _entries(profile).items()]


def camera_in(profile: Profile, name: str | None = None) -> Camera:
    """The camera of that name, or the only one."""
    entries = _entries(profile)
    if not entries:
        raise CameraError("the profile has no camera; add one with `so101 camera hand-eye`")
    if name is None and len(entries) == 1:
        (name,) = entries
    if name is None or name not in entries:
        cause = "several cameras" if name is None else f"no camera {name!r}"
        choices = ", ".join(map(str, entries))
        raise CameraError(f"the profile has {cause}; choose --name from {choices}")
    return _camera(name, entries[name])


def _entries(profile: Profile) -> dict[str, Any]:
    entries = profile.sections.get(SECTION) or {}
    if not isinstance(entries, dict):
        raise CameraError(f"the profile's `{SECTION}` is not a table of cameras; delete it")
    return entries


def _camera(name: str, entry: Any) -> Camera:
    try:
        position = np.array(entry["position"], float).reshape(3)
        if np.linalg.norm(position) > MAX_RANGE:
            raise ValueError(f"its position, {position.tolist()}, is not in metres")
        pose = pose_from_xyzw(position, entry["quaternion_xyzw"])
        if not np.isfinite(pose).all():
            raise ValueError("its pose is not finite")
        zeros = np.array(entry["zero_correction"], float).reshape(JOINT_COUNT)
        intrinsics = Intrinsics.from_document(entry["intrinsics"])
        return Camera(str(name), intrinsics, Mount(entry["mount"]), pose, zeros)
    except (KeyError, TypeError, ValueError, OverflowError, So101Error) as error:
        raise CameraError(
            f"the profile's camera {name} is damaged: {fault(error)}; "
            "run `so101 camera hand-eye` again"
        ) from None
