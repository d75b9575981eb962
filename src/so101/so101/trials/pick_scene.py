"""The simulated world of `so101 demo pick`: a table top, a camera, and an arm to calibrate.

This is all that knows the truth. The task gets an image, a calibration and the obstacle.
"""

from dataclasses import dataclass, replace

import numpy as np

from so101.trials.drawing import View
from so101.trials.solids import ArmSolid, Solid, join, shape_solid
from so101_description.clearance.checks import Clearance
from so101_description.clearance.scene import Box, Cylinder, Scene, Shape
from so101_description.model.dynamics import ArmModel
from so101_description.robot import ARM, JOINT_COUNT, SO101, Matrix, RobotSpec, Vector, named_pose
from so101_description.servo.profile import Profile, stock_profile
from so101_estimation.camera import synthetic
from so101_estimation.camera.board import Board, Image, calibrate_lens
from so101_estimation.camera.hand_eye import calibrate_hand_eye
from so101_estimation.camera.lens import Intrinsics
from so101_estimation.camera.mounted import Camera, Mount
from so101_estimation.camera.poses import look_at
from so101_estimation.identification.zeros import Touches, fit_zeros
from so101_hardware.virtual import Cube, VirtualArm, World, named_build

CUBE_SIZE = 0.025  # [m]
PAN_AXIS = np.round(SO101.pan_axis, 4)  # [m] in the base frame
RADII, BEARINGS = (0.16, 0.23), (0.6, 1.0)  # [m], [rad] of the cube and its destination
ROOM = 0.025  # [m] around the folded arm
ZERO_ERROR = np.radians(5.0)
TOUCHES, RULER_NOISE = 20, 0.001  # [m]
BOARD_VIEWS = 15
CUBE_COLOUR, OBSTACLE_COLOUR = (225, 45, 45), (120, 150, 190)


@dataclass(frozen=True)
class TableTop:
    cube: Cube
    destination: Vector  # [m] for the cube's centre
    obstacle: Shape

    @classmethod
    def random(cls, rng: np.random.Generator, spec: RobotSpec = SO101) -> "TableTop":
        """The cube on one side, its destination on the other, and an obstacle between them."""
        while True:
            radii = rng.uniform(*RADII, 2)
            bearings = rng.uniform(*BEARINGS, 2) * rng.permutation([-1, 1])
            start, end = _polar(radii[0], bearings[0]), _polar(radii[1], bearings[1])
            mass, yaw, friction = rng.uniform([0.02, -np.pi, 0.6], [0.08, np.pi, 1.0])
            obstacle = _random_obstacle(rng, radii.mean(), bearings.mean())
            top = cls(
                Cube(start, CUBE_SIZE, mass, yaw, friction), np.append(end, CUBE_SIZE / 2), obstacle
            )
            around = Clearance(replace(top.scene, table_height=None), spec=spec)
            near = around.contacts(named_pose("rest"), ROOM)
            if not any(contact.second == obstacle.name for contact in near):
                return top

    @property
    def scene(self) -> Scene:
        return Scene((self.obstacle,))

    def solids(self, base_from_cube: Matrix) -> list[Solid]:
        cube = Box("cube", (0.0, 0.0, 0.0), (CUBE_SIZE,) * 3)
        return [
            shape_solid(cube, CUBE_COLOUR, base_from_cube),
            shape_solid(self.obstacle, OBSTACLE_COLOUR),
        ]


def _polar(radius: float, bearing: float) -> tuple[float, float]:
    x, y = PAN_AXIS + radius * np.array([np.cos(bearing), np.sin(bearing)])
    return x, y


def _random_obstacle(rng: np.random.Generator, radius: float, bearing: float) -> Shape:
    height, length, width, outward = rng.uniform([0.08, 0.06, 0.02, 0], [0.14, 0.12, 0.05, 0.04])
    centre = (*_polar(radius + outward, bearing), height / 2)
    if rng.random() < 0.5:
        return Cylinder("obstacle", centre, 0.01 + width / 2, height)
    return Box("obstacle", centre, (length, width, height), rpy=(0.0, 0.0, bearing))


def miscalibrated_arm(
    top: TableTop, rng: np.random.Generator, spec: RobotSpec = SO101
) -> tuple[VirtualArm, Profile]:
    """A lifelike arm with wrong zeros, and the stock profile after `so101 zeros` on that arm."""
    zeros = np.zeros(JOINT_COUNT)
    zeros[ARM] = rng.uniform(-ZERO_ERROR, ZERO_ERROR, 5)
    true, mechanics = named_build("lifelike", seed=int(rng.integers(2**31)))
    true = replace(true, zero_correction=zeros, spec=spec)
    world = World(table_height=0.0, obstacles=(top.obstacle,), cubes=(top.cube,))
    model, stock = ArmModel(spec=spec), stock_profile(true.voltage, spec.model)
    joints = rng.uniform(-1.2, 1.2, (TOUCHES, JOINT_COUNT))
    points = np.array([model.tool_position(q + zeros) for q in joints])
    fit = fit_zeros(Touches(joints, points + rng.normal(0, RULER_NOISE, points.shape)), stock)
    return VirtualArm(profile=true, world=world, mechanics=mechanics), fit.applied_to(stock)


class OverheadCamera:
    """A webcam over the table. `calibrated` is what images of a board in the gripper tell of it."""

    def __init__(self, rng: np.random.Generator, spec: RobotSpec = SO101) -> None:
        eye = np.array([0.4, 0.0, 0.52]) + rng.uniform(-0.02, 0.02, 3)
        pose, board = look_at(eye, (0.19, 0.0, 0.0)), Board()
        self._lens, self._arm = synthetic.Lens(synthetic.WEBCAM), ArmSolid(spec)
        self.spec = spec
        self._ideal = Intrinsics.ideal(1600, 1200, 1120.0)  # wider and finer than the webcam
        self._view = View(self._ideal, pose)

        rig = pose, synthetic.random_rig(Mount.FIXED, board, rng)[1]
        joints, images = synthetic.photograph_poses(
            self._lens, board, Mount.FIXED, rig, BOARD_VIEWS, rng, spec
        )
        sightings = [board.find(image, f"view {i}") for i, image in enumerate(images, 1)]
        lens, _ = calibrate_lens(sightings)
        found = calibrate_hand_eye(sightings, joints, lens, Mount.FIXED, spec).parent_from_camera
        self.calibrated = Camera("overhead", lens, Mount.FIXED, found)

    def photograph(self, top: TableTop, arm: VirtualArm, rng: np.random.Generator) -> Image:
        truth = arm.truth()
        solid = join([self._arm.at(truth.position), *top.solids(truth.cubes[top.cube.name])])
        return self._lens.photograph(self._view.draw(solid), self._ideal.matrix, rng)
