"""The URDF that the launch files publish."""

from pathlib import Path
from xml.etree import ElementTree

import xacro
from ament_index_python import get_package_share_path

from so101_bringup.ros.arguments import Arguments
from so101_description.clearance.chassis import chassis_boxes
from so101_description.model.urdf import robot_urdf


def urdf_of(arguments: Arguments, prefix: str) -> str:
    """An arm that is fixed hangs from `world`, and one on wheels from `base_footprint`."""
    spec, meshes = arguments.spec, Path(arguments.meshes).resolve() if arguments.meshes else None
    robot_urdf(meshes, spec=spec)  # names any mesh that is missing
    *xyz, yaw = map(str, (*spec.base.mount, 0.0) if spec.base else arguments.mount)
    mappings = {"meshes": str(meshes or ""), "prefix": prefix, "xyz": " ".join(xyz), "yaw": yaw}
    mappings["arm"] = spec.xacro.name.partition(".")[0]
    if spec.base:
        mappings |= {"root": f"{arguments.prefix}base_footprint", "wheels": "true"}
    file = get_package_share_path("so101_bringup") / "urdf" / "robot.urdf.xacro"
    robot = ElementTree.fromstring(xacro.process_file(str(file), mappings=mappings).toxml())
    base = robot.findall(f"link[@name='{prefix}{spec.base_frame}']")[0]
    for box in chassis_boxes(spec):
        xyz_text, rpy, size = (" ".join(map(str, one)) for one in (box.position, box.rpy, box.size))
        for role in ("visual", "collision"):
            part = ElementTree.SubElement(base, role)
            ElementTree.SubElement(part, "origin", xyz=xyz_text, rpy=rpy)
            ElementTree.SubElement(ElementTree.SubElement(part, "geometry"), "box", size=size)
    return ElementTree.tostring(robot, "unicode")
