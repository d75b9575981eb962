"""The arm and the things around it as coloured triangles, in the base frame."""

from collections.abc import Iterable
from functools import cache
from typing import NamedTuple, TypeAlias
from xml.etree import ElementTree

import numpy as np
from scipy.spatial import ConvexHull

from so101_description.clearance.chassis import chassis_boxes
from so101_description.clearance.scene import Box, Cylinder, Shape
from so101_description.model.dynamics import ArmModel
from so101_description.model.urdf import robot_urdf
from so101_description.robot import SO101, Matrix, RobotSpec, Vector
from so101_estimation.camera.poses import transform

Colour: TypeAlias = tuple[float, float, float]  # red, green and blue, 0 to 255

ROUND_SIDES = 16
DECK, WHEEL = (205, 210, 218), (70, 74, 82)
LIFT_BLACK = 35  # added to the URDF's colours, so that the black servos show their faces


class Solid(NamedTuple):
    triangles: Matrix  # (n, 3, 3) [m]; anticlockwise seen from outside
    colours: Matrix  # (n, 3)


def join(solids: Iterable[Solid]) -> Solid:
    return Solid(*(np.concatenate(part) for part in zip(*solids, strict=True)))


def shape_solid(shape: Shape, colour: Colour, pose: Matrix | None = None) -> Solid:
    """A shape where it says it is, or at `pose`."""
    triangles = _unit_triangles(type(shape).__name__) * shape.size
    placed = transform(shape.pose if pose is None else pose, triangles)
    return Solid(placed, np.tile(np.array(colour, float), (len(placed), 1)))


class ArmSolid:
    """The URDF's visual primitives."""

    def __init__(self, spec: RobotSpec = SO101) -> None:
        self.spec, self._model = spec, ArmModel(spec=spec)
        robot = ElementTree.fromstring(robot_urdf(spec=spec))
        colours = {
            material.attrib["name"]: _numbers(material, "color", "rgba")[:3]
            for material in robot.findall("material")
        }
        self.links = {  # by their place among the model's, each in its own frame
            spec.links.index(link.attrib["name"]): join(
                _visual_solid(visual, colours) for visual in link.findall("visual")
            )
            for link in robot.findall("link[visual]")
        }
        self.links[0] = join([self.links[0], *map(_chassis_solid, chassis_boxes(spec))])

    def at(self, q: Vector) -> Solid:
        poses = self._model.link_poses(q)
        return join(
            Solid(transform(poses[frame], link.triangles), link.colours)
            for frame, link in self.links.items()
        )


def _chassis_solid(box: Box) -> Solid:
    if box.name == "deck":
        return shape_solid(box, DECK)
    wheel = Cylinder("", box.position, box.size[1] / 2, box.size[0], rpy=(0, np.pi / 2, box.rpy[2]))
    return shape_solid(wheel, WHEEL)


def _visual_solid(visual: ElementTree.Element, colours: dict[str, list[float]]) -> Solid:
    x, y, z = _numbers(visual, "origin", "xyz")
    roll, pitch, yaw = _numbers(visual, "origin", "rpy")
    shape: Shape
    if visual.find("geometry/box") is not None:
        length, width, height = _numbers(visual, "geometry/box", "size")
        shape = Box("", (x, y, z), (length, width, height), rpy=(roll, pitch, yaw))
    else:
        radius, height = (_numbers(visual, "geometry/cylinder", k)[0] for k in ("radius", "length"))
        shape = Cylinder("", (x, y, z), radius, height, rpy=(roll, pitch, yaw))
    levels = colours[visual.findall("material")[0].attrib["name"]]
    red, green, blue = (LIFT_BLACK + (255 - LIFT_BLACK) * level for level in levels)
    return shape_solid(shape, (red, green, blue))


def _numbers(parent: ElementTree.Element, path: str, attribute: str) -> list[float]:
    return [float(word) for word in parent.findall(path)[0].attrib[attribute].split()]


@cache
def _unit_triangles(kind: str) -> Matrix:
    """The surface of a shape of that kind which just fits a cube of side 1."""
    around = np.linspace(0, 2 * np.pi, ROUND_SIDES, endpoint=False)
    if kind == "Box":
        points = [(x, y, z) for x in (-1, 1) for y in (-1, 1) for z in (-1, 1)]
    elif kind == "Cylinder":
        points = [(np.cos(a), np.sin(a), z) for a in around for z in (-1, 1)]
    else:
        rings = [(np.sin(b), np.cos(b)) for b in np.linspace(0, np.pi, ROUND_SIDES // 2 + 1)]
        points = [(r * np.cos(a), r * np.sin(a), z) for a in around for r, z in rings]
    hull = ConvexHull(np.array(points) / 2)
    triangles = hull.points[hull.simplices]
    inward = np.linalg.det(triangles) < 0  # the shape is convex around the origin
    triangles[inward] = triangles[inward, ::-1]
    return triangles
