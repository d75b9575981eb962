"""The arm as rigid bodies: kinematics and dynamics, by Pinocchio, from the URDF."""

from functools import cache

import numpy as np
import pinocchio as pin

from so101_description.model.urdf import robot_urdf
from so101_description.robot import SO101, WRIST_ROLL, JointLimits, Matrix, RobotSpec, Vector

GRAVITY = 9.81  # [m/s²] Pinocchio's and MuJoCo's default


@cache
def _parsed(spec: RobotSpec) -> pin.Model:
    return pin.buildModelFromXML(robot_urdf(spec=spec))


def pinocchio_model(spec: RobotSpec = SO101) -> pin.Model:
    """A Pinocchio model of the bare arm, the caller's own. Its joints are in the spec's order."""
    return _parsed(spec).copy()


class ArmModel:
    """The links, with `payload` [kg] as a point at the tool. Rotors belong to the profile.

    Returned arrays are the caller's own. An instance holds scratch data: use one per thread.
    """

    def __init__(self, payload: float = 0.0, spec: RobotSpec = SO101) -> None:
        self.payload, self.spec = payload, spec
        self._model = model = pinocchio_model(spec)
        self._tool = model.getFrameId(spec.tool_frame)
        if payload:
            point = pin.Inertia(payload, np.zeros(3), np.zeros((3, 3)))
            hand = model.getJointId(spec.joints[WRIST_ROLL])
            model.appendBodyToJoint(hand, point, model.frames[self._tool].placement)
        self._data = model.createData()
        self.limits = JointLimits(model.lowerPositionLimit.copy(), model.upperPositionLimit.copy())

    def gravity(self, q: Vector) -> Vector:
        """Joint torque [N m] that holds the arm still at q."""
        return pin.computeGeneralizedGravity(self._model, self._data, q).copy()

    def mass_matrix(self, q: Vector) -> Matrix:
        """M(q) [kg m²], symmetric."""
        return pin.crba(self._model, self._data, q).copy()

    def inverse_dynamics(self, q: Vector, v: Vector, a: Vector) -> Vector:
        """M(q) a + C(q, v) v + G(q) [N m]."""
        return pin.rnea(self._model, self._data, q, v, a).copy()

    def payload_torque(self, q: Vector) -> Vector:
        """Joint torque [N m] that carries one more kilogram at the tool."""
        return GRAVITY * self.tool_jacobian(q)[2]

    def tool_position(self, q: Vector) -> Vector:
        """The tool frame's origin [m] in the base frame."""
        return self._place_tool(q).translation.copy()

    def tool_pose(self, q: Vector) -> Matrix:
        """base_from_tool, 4 x 4."""
        return self._place_tool(q).homogeneous

    def tool_jacobian(self, q: Vector) -> Matrix:
        """6 x 6: joint speeds to the tool's linear, then angular, velocity, in the base's axes."""
        return pin.computeFrameJacobian(
            self._model, self._data, q, self._tool, pin.LOCAL_WORLD_ALIGNED
        )

    def _place_tool(self, q: Vector) -> pin.SE3:
        pin.forwardKinematics(self._model, self._data, q)
        return pin.updateFramePlacement(self._model, self._data, self._tool)
