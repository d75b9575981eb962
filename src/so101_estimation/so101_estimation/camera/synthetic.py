"""Images of a board as a given camera would take them, for trying calibration without one."""

import numpy as np
from numpy.random import Generator
from scipy.spatial.transform import Rotation

from so101_description.model.dynamics import ArmModel
from so101_description.robot import ARM, SO101, TICK, Matrix, RobotSpec
from so101_estimation.camera.board import Board, Image
from so101_estimation.camera.lens import Intrinsics, opencv
from so101_estimation.camera.mounted import Mount
from so101_estimation.camera.poses import look_at, pose_from, transform

OVERSAMPLING = 2
SQUARE_PX = 96
BLACK, WHITE, BACKGROUND = 25, 230, 120
BLUR_PX, NOISE_LEVELS = 0.7, 2.0  # chosen to resemble a webcam in good light
# [rad] where the search for poses with the board in view looks
POSE_RANGES = {
    Mount.WRIST: ([-0.6, -1.5, -1.2, 0.6, -2.5], [0.6, 0.4, 0.8, 1.6, 2.5]),
    Mount.FIXED: ([-0.8, -1.5, -1.4, -1.6, -2.5], [0.8, 1.0, 1.5, 1.6, 2.5]),
}

WEBCAM = Intrinsics(
    640,
    480,
    np.array([[560.0, 0.0, 324.0], [0.0, 558.0, 236.0], [0.0, 0.0, 1.0]]),
    np.array([-0.22, 0.07, 0.001, -0.0006, 0.0]),
)


class Lens:
    """Turns what lies in front of a camera into its image: distorted, blurred and noisy."""

    def __init__(self, intrinsics: Intrinsics) -> None:
        self.intrinsics = intrinsics
        u, v = np.meshgrid(np.arange(intrinsics.width), np.arange(intrinsics.height))
        rays = intrinsics.rays(np.dstack([u, v]))[:, :2].reshape(*u.shape, 2).astype(np.float32)
        # (rows, columns, 2): x / z and y / z of what each sample of the image sees
        self.rays = opencv().resize(rays, None, fx=OVERSAMPLING, fy=OVERSAMPLING)

    def photograph(self, picture: Image, picture_from_ray: Matrix, rng: Generator) -> Image:
        """The image of a flat picture, given the homography from rays to its pixels."""
        cv2 = opencv()
        where = cv2.perspectiveTransform(self.rays, picture_from_ray)
        sharp = cv2.remap(picture, where, None, cv2.INTER_LINEAR, borderValue=(BACKGROUND,) * 3)
        size = (self.intrinsics.width, self.intrinsics.height)
        image = cv2.resize(sharp, size, interpolation=cv2.INTER_AREA).astype(np.float32)
        image = cv2.GaussianBlur(image, (0, 0), BLUR_PX)
        image += NOISE_LEVELS * rng.standard_normal(image.shape, np.float32)
        return image.round().clip(0, 255).astype(np.uint8)

    def photograph_board(self, board: Board, camera_from_board: Matrix, rng: Generator) -> Image:
        pattern = board.image(SQUARE_PX)
        return self.photograph_print(pattern, SQUARE_PX / board.square, camera_from_board, rng)

    def photograph_print(
        self,
        pattern: Image,
        px_per_m: float,
        camera_from_print: Matrix,
        rng: Generator,
        centred: bool = False,
    ) -> Image:
        """A black and white print, whose frame is at its top left corner unless it is `centred`."""
        ink = np.where(pattern, WHITE, BLACK).astype(np.uint8)
        paper = np.pad(ink, SQUARE_PX // 2, constant_values=WHITE)
        origin = SQUARE_PX // 2 - 0.5 + centred * len(ink) / 2
        paper_from_print = np.array([[px_per_m, 0, origin], [0, px_per_m, origin], [0, 0, 1]])
        ray_from_print = camera_from_print[:3, [0, 1, 3]]
        return self.photograph(paper, paper_from_print @ np.linalg.inv(ray_from_print), rng)


def random_rig(mount: Mount, board: Board, rng: Generator) -> tuple[Matrix, Matrix]:
    """A plausible parent_from_camera and holder_from_board."""
    middle = np.array([board.columns, board.rows, 0]) * board.square / 2
    if mount is Mount.WRIST:  # beside the jaws, over a board that lies on the table
        camera = look_at((0.0, 0.06, -0.07), (0.0, 0.0, 0.12), up=(0.0, 1.0, 0.0))
        turn, centre = Rotation.from_euler("xz", [np.pi, -np.pi / 2]), np.array([0.25, 0.0, 0.0])
    else:  # facing the arm, which holds the board by one edge
        camera = look_at((0.55, 0.05, 0.42), (0.3, 0.0, 0.18))
        turn, centre = Rotation.from_euler("xz", [np.pi / 2, np.pi / 2]), np.array([0, 0, 0.06])
    camera[:3, 3] += rng.uniform(-0.015, 0.015, 3)
    camera = camera @ pose_from(np.zeros(3), Rotation.from_rotvec(rng.uniform(-0.1, 0.1, 3)))
    return camera, pose_from(centre - turn.apply(middle), turn)


def photograph_poses(
    lens: Lens,
    board: Board,
    mount: Mount,
    rig: tuple[Matrix, Matrix],
    count: int,
    rng: Generator,
    spec: RobotSpec = SO101,
) -> tuple[Matrix, list[Image]]:
    """Joint readings, in whole ticks, and images of random poses that have the board in view."""
    model = ArmModel(spec=spec)
    camera_from_parent, holder_from_board = np.linalg.inv(rig[0]), rig[1]
    outline = np.array([[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0]]) * board.square
    outline = outline * [board.columns, board.rows, 0]
    half_view = lens.rays[-1, -1]
    joints: list[Matrix] = []
    images: list[Image] = []
    while len(images) < count:
        q = np.zeros(6)
        q[ARM] = rng.uniform(*POSE_RANGES[mount])
        base_from_tool = model.tool_pose(q)
        moved = np.linalg.inv(base_from_tool) if mount is Mount.WRIST else base_from_tool
        camera_from_board = camera_from_parent @ moved @ holder_from_board
        corners = transform(camera_from_board, outline)
        centre = corners.mean(axis=0)
        distance = np.linalg.norm(centre)
        facing = camera_from_board[:3, 2] @ centre / distance
        if not (0.15 < distance < 0.4 and facing > 0.7 and base_from_tool[2, 3] > 0.04):
            continue
        if (np.abs(corners[:, :2]) < half_view * corners[:, 2:]).all():
            joints.append(np.round(q / TICK) * TICK)
            images.append(lens.photograph_board(board, camera_from_board, rng))
    return np.array(joints), images
