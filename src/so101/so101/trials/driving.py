"""A virtual base's sensors, an owner with a tape, and the truth beside the estimate."""

import math
from collections.abc import Mapping

import numpy as np

from so101.session.loop import Session
from so101.tasks.calibrate_base import mark_of
from so101.tasks.drive import wheels_in
from so101.tasks.rehearsal import virtual_base
from so101_description.model.frames import inverse, pose_from_rpy
from so101_description.model.wheels import base_of, seen_from
from so101_description.robot import Matrix, Vector
from so101_description.servo.profile import Profile
from so101_description.servo.reading import WheelReading
from so101_estimation.base.calibration import moved
from so101_estimation.camera import synthetic
from so101_estimation.camera.markers import Marker, MarkerFinder, dictionary
from so101_estimation.camera.mounted import Camera, Mount, cameras_in, with_camera
from so101_estimation.camera.poses import look_at, transform

FRAME_PERIOD, FRAME_DELAY = 0.5, 0.1  # [s] between images, and until one is looked at
AIM_ERROR, PLACE_ERROR = math.radians(0.3), 0.005  # standard deviations of the truth; [rad], [m]
TAPE_ERROR, SQUARING_ERROR = 0.001, math.radians(2.0)  # likewise, of the owner
MARKER_PX = 180


class Trail:
    """The true pose at each of a session's cycles."""

    def __init__(self, session: Session) -> None:
        self._base, self._rows = virtual_base(session), dict[float, Vector]()
        wheels_in(session)[0].watchers.append(self._note)

    def at(self, times: Vector) -> Matrix:
        columns = np.transpose([*self._rows.values()])
        return np.column_stack([np.interp(times, [*self._rows], one) for one in columns])

    def _note(self, reading: WheelReading) -> str:
        self._rows[reading.time] = self._base.pose
        return ""


class Tape:
    """An owner who marks the floor before a run, and measures after it."""

    def __init__(self, session: Session, seed: int = 0) -> None:
        self._base, self._mark = virtual_base(session), mark_of(base_of(session.arm.profile))
        self._random, self._start = np.random.default_rng(seed), np.zeros(3)

    def prepare(self, number: int, count: int) -> None:
        self._start = self._base.pose

    def measure(self, came_back: bool) -> Vector:
        way = complex(*moved(seen_from(self._start, self._base.pose), self._mark))
        way *= np.exp(1j * self._random.normal(0.0, SQUARING_ERROR))
        measured = np.array([way.real, way.imag] if came_back else [abs(way)])
        return measured + self._random.normal(0.0, TAPE_ERROR, len(measured))


def with_front_camera(profile: Profile) -> Profile:
    """A profile that has no camera is given a webcam where a LeKiwi has its own."""
    if cameras_in(profile):
        return profile
    eye = np.array([0.115, 0.0, 0.057]) - base_of(profile).mount
    pose = look_at(eye, eye + np.array([1.0, 0.0, 0.0]))
    return with_camera(profile, Camera("front", synthetic.WEBCAM, Mount.FIXED, pose))


class Filming:
    """Renders the nearest marker in view, and passes on what the finder makes of that image.

    The camera and the markers are a little off from where the finder takes them to be.
    """

    def __init__(
        self, session: Session, finder: MarkerFinder, markers: Mapping[int, Marker], seed: int = 0
    ) -> None:
        self._random = random = np.random.default_rng(seed)
        self._base, self._finder = virtual_base(session), finder
        self._lens = synthetic.Lens(finder.camera.intrinsics)
        askew = pose_from_rpy(np.zeros(3), random.normal(0.0, AIM_ERROR, 3))
        mount = pose_from_rpy(base_of(session.arm.profile).mount)
        self._base_from_camera = mount @ finder.camera.base_from_camera() @ askew
        self._markers = {
            number: one._replace(position=tuple(random.normal(one.position, PLACE_ERROR)))
            for number, one in markers.items()
        }
        self._taken_at, self._pose = -math.inf, self._base.pose
        self._is_pending = False
        base, self._tracker = wheels_in(session)
        base.watchers.append(self._film)

    def _film(self, reading: WheelReading) -> str:
        if reading.time - self._taken_at >= FRAME_PERIOD:
            self._taken_at, self._pose, self._is_pending = reading.time, self._base.pose, True
        elif self._is_pending and reading.time - self._taken_at >= FRAME_DELAY:
            self._is_pending = False
            self._look()
        return ""

    def _look(self) -> None:
        x, y, yaw = self._pose
        camera_from_room = inverse(pose_from_rpy((x, y, 0), (0, 0, yaw)) @ self._base_from_camera)
        in_view = []
        for number, marker in self._markers.items():
            pose = camera_from_room @ marker.room_from_marker
            corners = transform(camera_from_room, marker.corners)
            is_inside = (np.abs(corners[:, :2]) < self._lens.rays[-1, -1] * corners[:, 2:]).all()
            if is_inside and pose[:3, 2] @ pose[:3, 3] > 0.0:
                in_view.append((pose[2, 3], number, pose))
        if in_view:
            _, number, pose = min(in_view)
            ink = dictionary().generateImageMarker(number, MARKER_PX) > 0
            image = self._lens.photograph_print(
                ink, MARKER_PX / self._markers[number].size, pose, self._random, centred=True
            )
            self._tracker.add_sightings(self._finder.find(image, self._taken_at))
