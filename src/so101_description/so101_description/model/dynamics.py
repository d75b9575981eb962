"""The arm as rigid bodies: its kinematics and dynamics."""

from typing import Self

import numpy as np

from so101_description.compiling import kernel, subroutine
from so101_description.model.bodies import bodies_of
from so101_description.model.chain import TOOL, fill_tool_jacobian, new_frames, place_links
from so101_description.robot import (
    JOINT_COUNT,
    SO101,
    WRIST_ROLL,
    JointLimits,
    Matrix,
    RobotSpec,
    Vector,
)
from so101_description.servo.profile import Profile

GRAVITY = 9.81  # [m/s²] as in MuJoCo
Triple = tuple[float, float, float]


class ArmModel:
    """The links, with `payload` [kg] as a point at the tool. Rotors belong to the profile.

    Returned arrays are the caller's own. An instance holds scratch data: use one per thread.
    """

    def __init__(self, payload: float = 0.0, spec: RobotSpec = SO101) -> None:
        self.payload, self.spec = payload, spec
        self._placements, limits, masses = bodies_of(spec)
        self.limits = JointLimits(limits.lower.copy(), limits.upper.copy())
        points = [(joint, *point) for joint, link in enumerate(masses) for point in link]
        if payload:
            points.append((WRIST_ROLL, *self._placements[-1, :3, 3], payload))
        self._points, self._frames = np.array(points), new_frames()
        # Arguments are copied into these, so that no other kind of array is ever compiled for.
        self._q, self._v, self._a, self._still = np.zeros((4, JOINT_COUNT))
        self._columns = np.empty((JOINT_COUNT, 3))
        self.gravity(self._still)  # whatever must be compiled is, before anything moves
        self.tool_jacobian(self._still)

    @classmethod
    def of(cls, profile: Profile) -> Self:
        """The robot that a profile describes, with its payload."""
        return cls(profile.payload, profile.spec)

    def gravity(self, q: Vector) -> Vector:
        """Joint torque [N m] that holds the arm still at q."""
        return self.dynamics(q, self._still, self._still)[1]

    def mass_matrix(self, q: Vector) -> Matrix:
        """M(q) [kg m²], symmetric."""
        return self.dynamics(q, self._still, self._still)[0]

    def inverse_dynamics(self, q: Vector, v: Vector, a: Vector) -> Vector:
        """M(q) a + C(q, v) v + G(q) [N m]."""
        return self.dynamics(q, v, a)[1]

    def dynamics(self, q: Vector, v: Vector, a: Vector) -> tuple[Matrix, Vector]:
        """The mass matrix and the inverse dynamics, for the cost of one."""
        self._v[:], self._a[:] = v, a
        mass, torque = np.zeros((JOINT_COUNT, JOINT_COUNT)), np.zeros(JOINT_COUNT)
        _add_dynamics(self._place(q), self._points, self._v, self._a, self._columns, mass, torque)
        return mass, torque

    def payload_torque(self, q: Vector) -> Vector:
        """Joint torque [N m] that carries one more kilogram at the tool."""
        return GRAVITY * self.tool_jacobian(q)[2]

    def tool_position(self, q: Vector) -> Vector:
        """The tool frame's origin [m] in the base frame."""
        return self._place(q)[TOOL, :3, 3].copy()

    def tool_pose(self, q: Vector) -> Matrix:
        """base_from_tool, 4 x 4."""
        return self._place(q)[TOOL].copy()

    def link_poses(self, q: Vector) -> Matrix:
        """(8, 4, 4): base_from_link of each of the spec's links."""
        return self._place(q).copy()

    def tool_jacobian(self, q: Vector) -> Matrix:
        """6 x 6: joint speeds to the tool's linear, then angular, velocity, in the base's axes."""
        jacobian = np.zeros((6, JOINT_COUNT))
        fill_tool_jacobian(self._place(q), jacobian)
        return jacobian

    def _place(self, q: Vector) -> Matrix:
        if len(q) != JOINT_COUNT:
            raise ValueError(f"a pose has {JOINT_COUNT} angles, not {len(q)}")
        self._q[:] = q
        place_links(self._placements, self._q, self._frames)
        return self._frames


@subroutine
def _cross(a: Triple, b: Triple) -> Triple:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@kernel
def _add_dynamics(
    frames: Matrix,
    points: Matrix,
    v: Vector,
    a: Vector,
    columns: Matrix,
    mass: Matrix,
    torque: Vector,
) -> None:
    """Sum m JᵀJ and m Jᵀ (acceleration + g) over `points`: last joint, x, y, z in its link, m.

    `columns` is room for a point's Jacobian J, whose column for a joint is axis × lever. That
    column turns with the links before the joint, and its lever lengthens with those after it.
    Summed over the joints, this gives the acceleration J a + Σ (2 spin + axis v) × column v.
    """
    for point in range(len(points)):
        link = int(points[point, 0]) + 1
        x, y, z, kilograms = points[point, 1], points[point, 2], points[point, 3], points[point, 4]
        px = frames[link, 0, 0] * x + frames[link, 0, 1] * y + frames[link, 0, 2] * z
        py = frames[link, 1, 0] * x + frames[link, 1, 1] * y + frames[link, 1, 2] * z
        pz = frames[link, 2, 0] * x + frames[link, 2, 1] * y + frames[link, 2, 2] * z
        px, py, pz = px + frames[link, 0, 3], py + frames[link, 1, 3], pz + frames[link, 2, 3]
        ax, ay, az, spin = 0.0, 0.0, GRAVITY, (0.0, 0.0, 0.0)
        for joint in range(link):
            turned, speed = joint + 1, v[joint]
            axis = frames[turned, 0, 2], frames[turned, 1, 2], frames[turned, 2, 2]
            lever = px - frames[turned, 0, 3], py - frames[turned, 1, 3], pz - frames[turned, 2, 3]
            column = _cross(axis, lever)
            after = spin[0] + axis[0] * speed, spin[1] + axis[1] * speed, spin[2] + axis[2] * speed
            swerve = _cross((spin[0] + after[0], spin[1] + after[1], spin[2] + after[2]), column)
            ax += column[0] * a[joint] + swerve[0] * speed
            ay += column[1] * a[joint] + swerve[1] * speed
            az += column[2] * a[joint] + swerve[2] * speed
            columns[joint, 0], columns[joint, 1], columns[joint, 2] = column
            spin = after
        for joint in range(link):
            x, y, z = columns[joint, 0], columns[joint, 1], columns[joint, 2]
            torque[joint] += kilograms * (x * ax + y * ay + z * az)
            for other in range(joint + 1):
                shared = x * columns[other, 0] + y * columns[other, 1] + z * columns[other, 2]
                mass[joint, other] = mass[other, joint] = mass[joint, other] + kilograms * shared
