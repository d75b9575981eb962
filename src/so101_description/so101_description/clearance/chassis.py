"""What a mobile robot's arm must keep clear of: its own deck and wheels, and the floor."""

import math

from so101_description.clearance.scene import Box, Scene
from so101_description.robot import RobotSpec

GROUND_CLEARANCE, WHEEL_WIDTH = 0.025, 0.04  # [m]


def chassis_boxes(spec: RobotSpec) -> list[Box]:
    """In the arm's base frame. Three boxes make the deck's hexagon, and one holds each wheel."""
    if (base := spec.base) is None:
        return []
    x, _, floor = (-value for value in base.mount)
    deck = base.deck_width, base.deck_width / math.sqrt(3), base.deck - GROUND_CLEARANCE
    boxes = []
    for name, bearing in zip(base.wheels, base.bearings, strict=True):
        hub = x + base.distance * math.cos(bearing), base.distance * math.sin(bearing)
        wheel, turn = (WHEEL_WIDTH, 2 * base.radius, 2 * base.radius), (0.0, 0.0, bearing)
        boxes.append(Box("deck", (x, 0.0, floor + base.deck - deck[2] / 2), deck, rpy=turn))
        boxes.append(Box(name, (*hub, floor + base.radius), wheel, rpy=turn))
    return boxes


def usual_scene(spec: RobotSpec) -> Scene | None:
    """For a robot that is given none. On wheels, the floor takes the place of the table."""
    return Scene(table_height=-spec.base.mount[2]) if spec.base else None
