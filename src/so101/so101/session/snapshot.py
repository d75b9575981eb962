"""All there is to see of an arm at one moment. Scripts import this, so nothing here is slow."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from so101_description.robot import SO101, JointLimits, Matrix, RobotSpec, Vector
from so101_estimation.base.results import BaseState

if TYPE_CHECKING:
    from so101_description.clearance.scene import Scene
    from so101_description.servo.reading import Reading
    from so101_hardware.setup.calibration import Calibration


@dataclass(frozen=True)
class Snapshot:
    port: str | None
    simulated: bool  # the virtual arm, in this program or behind the port
    calibration: "Calibration"
    limits: JointLimits
    tool_point: Vector  # [m] in the tool's frame
    scene: "Scene | None"
    reading: "Reading"
    status: str  # as in `State`
    reason: str  # why the arm holds or has faulted
    unwell: str  # what is wrong with a servo now, such as its heat
    powered: bool
    holds_object: bool
    law: str
    target: Vector  # [rad]
    tool_force: Vector  # [N] as estimated
    plan: Matrix  # [rad] poses along the motion that is under way, if it has a plan
    spec: RobotSpec = SO101
    base: BaseState | None = None  # of a robot on wheels


class Forces(NamedTuple):
    """What the arm feels at its latest reading. The first three are estimates, and 0 when limp."""

    torque: Vector  # [N m] that each joint puts on its link, the arm's own weight included
    tool_force: Vector  # [N] that something else exerts on the tool, in the base's axes
    grip_force: float  # [N] with which each finger presses
    load: Vector  # each servo's drive duty, -1 to 1, signed like the joint
    temperature_c: Vector
