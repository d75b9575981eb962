"""One arm as an obstacle to another."""

from dataclasses import replace

import numpy as np
from transforms3d.euler import mat2euler

from so101_description.clearance.checks import Clearance, Contact, link_boxes
from so101_description.clearance.scene import Box, Scene
from so101_description.model.dynamics import ArmModel
from so101_description.pair.seat import Seat
from so101_description.robot import JOINT_COUNT, Matrix, RobotSpec, Vector, spec_of

PADDING = 0.003  # [m] round it in a plan, so that following one keeps clear of the guard's stop
NEAR = 0.05  # [m] beyond which its distance is not worked out


class OtherArm:
    """An arm of the kind `other`, whose base is at `own_from_other`. Use one per thread."""

    def __init__(self, own: RobotSpec, other: RobotSpec, own_from_other: Matrix, name: str) -> None:
        self._model, self._base, self._name = ArmModel(spec=other), own_from_other, name
        solids = [(n, box) for n, link in enumerate(other.links) for box in link_boxes(other)[link]]
        self._links = [link for link, _ in solids]
        self._offsets = np.array([box.pose for _, box in solids])
        self._sizes = np.array([box.size for _, box in solids])
        scene = Scene(tuple(self._boxes(np.zeros(JOINT_COUNT), name, 0.0)), table_height=None)
        own_pairs = Clearance(Scene(table_height=None), spec=own).pairs
        self._clearance = Clearance(scene, own_pairs, own)

    def nearest(self, own: Vector, other: Vector) -> Contact:
        """The own link that is nearest to it, with both arms at these angles; NEAR at most."""
        self._clearance.place_obstacles(self._poses(other))
        distances = self._clearance.distances(own, NEAR)
        return Contact(*self._clearance.pairs[distances.argmin()], float(distances.min()))

    def added_to(self, scene: Scene | None, post: np.void, now: float) -> Scene:
        """The scene, with the arm where its post has it, and along the rest of its way."""
        scene, boxes = scene or Scene(), self._boxes(post["position"], self._name, PADDING)
        is_current = post["time"] < now + 1.0  # the clock starts anew when the computer does
        for pose in post["way"][(post["way_times"] > now) & is_current]:
            boxes += self._boxes(pose, f"{self._name}'s way", PADDING, first_link=2)
        return replace(scene, obstacles=(*scene.obstacles, *boxes))

    def _poses(self, q: Vector) -> Matrix:
        return self._base @ self._model.link_poses(q)[self._links] @ self._offsets

    def _boxes(self, q: Vector, name: str, padding: float, first_link: int = 0) -> list[Box]:
        return [
            Box(name, tuple(pose[:3, 3]), tuple(size + 2 * padding), rpy=mat2euler(pose[:3, :3]))
            for link, pose, size in zip(self._links, self._poses(q), self._sizes, strict=True)
            if link >= first_link
        ]


def other_arm_of(seat: Seat, own: RobotSpec) -> OtherArm | None:
    """None if the seat does not say where it stands."""
    if (pose := seat.own_from_other) is None:
        return None
    return OtherArm(own, spec_of(seat.other_model), pose, seat.other_name)
