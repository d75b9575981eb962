"""How far the arm is from itself, the table and obstacles, and which two bodies are nearest."""

import math
from collections.abc import Iterable
from functools import cache
from itertools import combinations, product
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np

from so101_description.clearance import distance
from so101_description.clearance.chassis import chassis_boxes
from so101_description.clearance.scene import TABLE, Box, Cylinder, Scene, Shape, Sphere, Triple
from so101_description.model.chain import TOOL, joint_placements, new_frames
from so101_description.model.urdf import robot_urdf
from so101_description.robot import JOINT_COUNT, SO101, Matrix, Pair, RobotSpec, Vector

FOLDED_PAIRS = SO101.folded_pairs
SLACK = 0.002  # [m] how much deeper a contact may get on the way out of it; a few ticks of noise

_KINDS = {Box: distance.BOX, Sphere: distance.SPHERE, Cylinder: distance.CYLINDER}


class Contact(NamedTuple):
    """Two bodies (links, "table", or a scene's names) and the signed distance between them."""

    first: str
    second: str
    distance: float  # [m] negative when they overlap

    @property
    def depth(self) -> float:
        """[m] how far they overlap; 0 when they are apart."""
        return max(0.0, -self.distance)

    def __str__(self) -> str:
        if self.distance < 0:
            return f"{self.first} and {self.second} overlap by {1000 * self.depth:.1f} mm"
        return f"{self.first} and {self.second} are only {1000 * self.distance:.1f} mm apart"


class Clearance:
    """Distance queries for one scene (default: a table at z = 0). Use one per thread.

    Links that share a joint, the pairs in `allowed`, and the jaws against what they hold are
    never checked. The constructor compiles the kernel, so build it before torque-on.
    """

    def __init__(
        self, scene: Scene | None = None, allowed: Iterable[Pair] = (), spec: RobotSpec = SO101
    ) -> None:
        self.scene = scene = scene or Scene()
        self.spec = spec
        skipped = {frozenset(pair) for pair in allowed}
        self.pairs = [pair for pair in _body_pairs(spec, scene) if frozenset(pair) not in skipped]
        self.geometry = _build_geometry(spec, scene, self.pairs)  # for `distance.measure`
        level = Scene(held=scene.held)
        heights = [pair for pair in _body_pairs(spec, level) if TABLE in pair]
        self._heights, self._height_count = _build_geometry(spec, level, heights), len(heights)
        self.lowest_point(np.zeros(JOINT_COUNT))

    def distances(self, q: Vector, within: float = math.inf) -> Vector:
        """Signed distance [m] of each of `pairs`, capped at `within`. NaN in q gives -inf."""
        return _measure(self.geometry, q, len(self.pairs), within)

    def place_obstacles(self, poses: Matrix) -> None:
        """Move the scene's obstacles to these (n, 4, 4) poses, as for another arm's links."""
        first = sum(map(len, link_boxes(self.spec).values())) + len(chassis_boxes(self.spec))
        self.geometry.poses[first : first + len(poses)] = poses

    def nearest(self, q: Vector) -> Contact:
        """The pair that is closest, or deepest in contact."""
        distances = self.distances(q)
        return self._contact(distances, distances.argmin())

    def collision(self, q: Vector, margin: float = 0.0) -> Contact | None:
        """The worst pair that is closer than `margin` [m], if any. Quicker than `nearest`."""
        distances = self.distances(q, margin)
        worst = distances.argmin()
        return self._contact(distances, worst) if distances[worst] < margin else None

    def contacts(self, q: Vector, margin: float = 0.0) -> list[Contact]:
        """Every pair that is closer than `margin` [m], worst first."""
        distances = self.distances(q, margin)
        return [self._contact(distances, i) for i in distances.argsort() if distances[i] < margin]

    def lowest_point(self, q: Vector) -> float:
        """z [m] of the lowest point of the links beyond the shoulder, or of the held object."""
        return float(_measure(self._heights, q, self._height_count, math.inf).min())

    def first_collision(
        self, path: Matrix, margin: float = 0.0, may_end_in_contact: bool = False
    ) -> tuple[int, Contact] | None:
        """The first row of `path` (n, 6) with a pair closer than `margin`, and that pair.

        A pair that starts closer may move out: it only must not lose more than SLACK of the
        room that it has gained. With `may_end_in_contact`, a pair may also come as close as it
        is in the last row, as when parking returns to the pose in which the arm was found.
        """
        leaving = Leaving(self, path[0], margin, path[-1] if may_end_in_contact else None)
        for row, q in enumerate(path):
            if contact := leaving.collision(q):
                return row, contact
        return None

    def _contact(self, distances: Vector, index: int | np.integer) -> Contact:
        return Contact(*self.pairs[index], float(distances[index]))


class Leaving:
    """`Clearance.first_collision` one pose at a time, for an arm that is moving now."""

    def __init__(
        self, clearance: Clearance, start: Vector, margin: float = 0.0, end: Vector | None = None
    ) -> None:
        self._clearance, self._within = clearance, margin + SLACK
        self._ceiling = np.full(len(clearance.pairs), margin)
        if end is not None:
            self._ceiling = self._least_allowed(end, margin)
        self._floor = np.minimum(self._ceiling, self._least_allowed(start, margin))

    def collision(self, q: Vector) -> Contact | None:
        """The pair that is furthest inside what it is allowed at q, if any."""
        distances = self._clearance.distances(q, self._within)
        spare = distances - self._floor
        worst = spare.argmin()
        if spare[worst] < 0:
            return self._clearance._contact(distances, worst)
        self._floor = np.minimum(np.maximum(self._floor, distances - SLACK), self._ceiling)
        return None

    def _least_allowed(self, q: Vector, margin: float) -> Vector:
        distances = self._clearance.distances(q, margin)
        return np.where(np.isfinite(distances) & (distances < margin), distances - SLACK, margin)


def _measure(geometry: distance.Geometry, q: Vector, count: int, within: float) -> Vector:
    q = np.array(q, dtype=np.float64).reshape(JOINT_COUNT)  # one signature, so one compilation
    distances = np.empty(count)
    if math.isfinite(q.dot(q)):
        distances.fill(within)
        distance.measure(geometry, q, distances)
    else:
        distances.fill(-math.inf)
    return distances


@cache
def link_boxes(spec: RobotSpec = SO101) -> dict[str, list[Box]]:
    """The URDF's collision shapes, by link and in that link's frame."""

    def read(solid: ElementTree.Element, tag: str, attribute: str) -> Triple:
        x, y, z = map(float, next(solid.iter(tag)).attrib[attribute].split())
        return x, y, z

    return {
        link.attrib["name"]: [
            Box(
                solid.attrib["name"],
                read(solid, "origin", "xyz"),
                read(solid, "box", "size"),
                rpy=read(solid, "origin", "rpy"),
            )
            for solid in link.iter("collision")
        ]
        for link in ElementTree.fromstring(robot_urdf(spec=spec)).iter("link")
    }


def _body_pairs(spec: RobotSpec, scene: Scene) -> list[Pair]:
    """Every two bodies that can move against each other. The second may be of any shape."""
    links = spec.links[:TOOL]
    pairs = [(links[i], links[j]) for i, j in combinations(range(TOOL), 2) if j > i + 1]
    held = [scene.held.name] if scene.held else []
    pairs += product(links[:-2], held)  # the last two are the jaws
    if scene.table_height is not None:
        pairs += product([*links[2:], *held], [TABLE])  # the shoulder only turns about the vertical
    obstacles = dict.fromkeys(shape.name for shape in scene.obstacles)  # one may have many shapes
    return [*pairs, *product([*links[1:], *held], obstacles)]


def _build_geometry(spec: RobotSpec, scene: Scene, pairs: list[Pair]) -> distance.Geometry:
    solids: list[tuple[str, int, int, Shape]] = [  # body, link, kind, shape
        (name, link, distance.BOX, box)
        for link, name in enumerate(spec.links)
        for box in link_boxes(spec)[name]
    ]
    solids += [(spec.base_frame, 0, distance.BOX, box) for box in chassis_boxes(spec)]
    solids += [(shape.name, 0, _KINDS[type(shape)], shape) for shape in scene.obstacles]
    if scene.held:  # as the box that encloses it
        solids.append((scene.held.name, TOOL, distance.BOX, scene.held))
    if scene.table_height is not None:
        plane = Box(TABLE, (0.0, 0.0, scene.table_height), (math.inf,) * 3)
        solids.append((TABLE, 0, distance.PLANE, plane))

    bodies, links, kinds, shapes = zip(*solids, strict=True)
    members = {body: [i for i, name in enumerate(bodies) if name == body] for body in bodies}
    checks = [
        (box, other, index)
        for index, (first, second) in enumerate(pairs)
        for box, other in product(members[first], members[second])
    ]
    half = np.array([shape.size for shape in shapes], dtype=np.float64) / 2
    offsets = np.array([shape.pose for shape in shapes])
    return distance.Geometry(
        placements=joint_placements(spec),
        frames=new_frames(),
        link=np.array(links),
        kind=np.array(kinds),
        half=np.column_stack([half, np.linalg.norm(half, axis=1)]),
        offsets=offsets,
        poses=offsets.copy(),
        checks=np.array(checks, dtype=np.int64).reshape(-1, 3),
    )
