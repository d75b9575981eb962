"""What the planner shows in RViz: the scene, the plan, and a handle to drag."""

import math

import numpy as np
from geometry_msgs.msg import Vector3
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import InteractiveMarker, InteractiveMarkerControl, Marker

from so101_description.clearance.scene import Box, Cylinder, Scene, Sphere
from so101_description.model.frames import pose_from_rpy
from so101_description.robot import SO101, TOOL_FRAME, Matrix, Vector
from so101_description.ros.messages import to_point, to_pose

HANDLE = "tool"
_KINDS = {Box: Marker.CUBE, Sphere: Marker.SPHERE, Cylinder: Marker.CYLINDER}
_GREY = ColorRGBA(r=0.7, g=0.72, b=0.8, a=0.7)
_GREEN = ColorRGBA(r=0.3, g=0.9, b=0.3, a=1.0)
# A control slides along its own x axis.
_AXES = {"x": (0.0, 0.0, 0.0), "y": (0.0, 0.0, math.pi / 2), "z": (0.0, -math.pi / 2, 0.0)}


def scene_markers(scene: Scene, prefix: str) -> list[Marker]:
    placed = [(shape, SO101.base_frame) for shape in scene.obstacles]
    placed += [(scene.held, TOOL_FRAME)] if scene.held else []
    markers = []
    for index, (shape, link) in enumerate(placed):
        x, y, z = shape.size
        marker = Marker(ns="scene", id=index, type=_KINDS[type(shape)], frame_locked=True)
        marker.header.frame_id, marker.pose = prefix + link, to_pose(shape.pose)
        marker.scale, marker.color = Vector3(x=x, y=y, z=z), _GREY
        markers.append(marker)
    return markers


def plan_marker(tool_positions: Matrix, prefix: str) -> Marker:
    """The tool's path; without rows, the marker that removes it."""
    marker = Marker(ns="plan", type=Marker.LINE_STRIP, color=_GREEN)
    marker.header.frame_id, marker.scale.x = f"{prefix}{SO101.base_frame}", 0.002
    marker.points = [to_point(position) for position in tool_positions]
    marker.action = Marker.ADD if len(tool_positions) else Marker.DELETE
    return marker


def handle_marker(position: Vector, prefix: str) -> InteractiveMarker:
    """A ball that drags in the plane of the view, and an arrow along each of the base's axes."""
    handle = InteractiveMarker(name=HANDLE, scale=0.07, pose=to_pose(pose_from_rpy(position)))
    handle.header.frame_id = f"{prefix}{SO101.base_frame}"
    ball = Marker(type=Marker.SPHERE, scale=Vector3(x=0.018, y=0.018, z=0.018), color=_GREEN)
    free = InteractiveMarkerControl(name="free", always_visible=True, markers=[ball])
    free.interaction_mode = InteractiveMarkerControl.MOVE_3D
    handle.controls = [free] + [
        InteractiveMarkerControl(
            name=name,
            interaction_mode=InteractiveMarkerControl.MOVE_AXIS,
            orientation=to_pose(pose_from_rpy(np.zeros(3), rpy)).orientation,
        )
        for name, rpy in _AXES.items()
    ]
    return handle
