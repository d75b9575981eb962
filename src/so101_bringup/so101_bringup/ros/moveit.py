"""MoveIt's parameters for one arm, from the files in config/moveit."""

from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import yaml
from transforms3d.euler import mat2euler

from so101_description.model.bodies import bodies_of
from so101_description.model.frames import inverse
from so101_description.robot import GRIPPER, JOINT_COUNT, JOINT_NAMES, SO101, JointLimits, RobotSpec

# [rad] KDL's solutions often lie on a limit, and the guard keeps each joint off its stops.
RANGE_MARGIN = 0.015
STATES = "moveit_link/joint_states"


def planning_range(limits: JointLimits) -> JointLimits:
    """What MoveIt may ask of an arm with these limits. The jaw may close fully."""
    margin = RANGE_MARGIN * (np.arange(JOINT_COUNT) != GRIPPER)
    return JointLimits(limits.lower + margin, limits.upper - margin)


def robot_parameters(config: Path, prefix: str, limits: JointLimits) -> dict[str, Any]:
    """What each of MoveIt's nodes needs. The URDF comes on the topic `robot_description`."""
    srdf = ElementTree.parse(config / "so101.srdf").getroot()
    for tag in srdf.iter():
        tag.attrib |= {key: prefix + name for key, name in tag.items() if "link" in key}
    planning = read(config / "joint_limits.yaml")
    for name, lower, upper in zip(JOINT_NAMES, *planning_range(limits), strict=True):
        planning["joint_limits"][name] |= {
            "has_position_limits": True,
            "min_position": float(lower),
            "max_position": float(upper),
        }
    return {
        "robot_description_semantic": ElementTree.tostring(srdf, "unicode"),
        "robot_description_kinematics": read(config / "kinematics.yaml"),
        "robot_description_planning": planning,
    }


def as_one_chain(urdf: str, prefix: str, spec: RobotSpec = SO101) -> str:
    """The same arm with its jaw hung from the tool's frame, since Servo needs a chain of six."""
    robot, placements = ElementTree.fromstring(urdf), bodies_of(spec).placements
    jaw = f"joint[@name='{JOINT_NAMES[GRIPPER]}']"
    hinge = inverse(placements[-1]) @ placements[GRIPPER]
    robot.findall(f"{jaw}/parent")[0].set("link", prefix + SO101.tool_frame)
    for key, values in (("xyz", hinge[:3, 3]), ("rpy", mat2euler(hinge[:3, :3]))):
        robot.findall(f"{jaw}/origin")[0].set(key, " ".join(map(str, values)))
    return ElementTree.tostring(robot, "unicode")


def read(file: Path) -> dict[str, Any]:
    return dict(yaml.safe_load(file.read_text(encoding="utf-8")))
