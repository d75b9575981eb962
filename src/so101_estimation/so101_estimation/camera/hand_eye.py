"""Hand-eye calibration: where a camera is, from images of a board at known joint angles.

Both mountings close the same loop. The camera is fixed to its parent frame and the board to its
holder's (tool and base, or base and tool), so in every view

    parent_from_camera @ camera_from_board = parent_from_holder @ holder_from_board

OpenCV's closed form starts a least-squares fit of the two constant poses. Each view's misfit is
weighed by its covariance: that of the board's pose in the image plus that of the joint readings.
On this arm the second is usually the larger.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

from so101_description.model.dynamics import ArmModel
from so101_description.robot import ARM, SO101, Matrix, RobotSpec, Vector
from so101_estimation.camera.board import MAX_REPROJECTION_PX, Sighting
from so101_estimation.camera.lens import CameraError, Intrinsics, opencv
from so101_estimation.camera.mounted import Mount
from so101_estimation.camera.poses import pose_from, to_pose, to_six, transform

MIN_POSES = 5  # three is the mathematical minimum, which leaves nothing to check the result by
MIN_TURN = np.radians(2.0)  # root mean square, about a second axis; below it the fit is singular
# [rad] from rounding to ticks up to a degree of backlash; the views' misfit chooses among them
JOINT_SIGMAS = (0.0005, 0.001, 0.002, 0.004, 0.008, 0.016)
MIN_CORNER_SIGMA_PX = 0.1
MAX_MISFIT = 0.015  # [m] of the board's corners in any one view
WARN_MISFIT = 0.004  # [m] root mean square over the views
WARN_POSITION_SIGMA, WARN_ANGLE_SIGMA = 0.002, np.radians(0.5)
WARN_SCALE = 0.01  # "fit to page" shrinks a print by 3 to 6%
VARY = "turn the wrist by 30° or more between poses, about two different axes"

Poses: TypeAlias = tuple[Matrix, Matrix]  # parent_from_camera, holder_from_board


@dataclass(frozen=True)
class HandEye:
    parent_from_camera: Matrix
    holder_from_board: Matrix
    position_sigma: float  # [m] one standard deviation, in the least certain direction
    angle_sigma: float  # [rad] likewise
    misfit: Vector  # [m] per view, between where the camera and the joints put the board
    warnings: list[str]


def calibrate_hand_eye(
    sightings: Sequence[Sighting],
    joints: Matrix,
    intrinsics: Intrinsics,
    mount: Mount,
    spec: RobotSpec = SO101,
) -> HandEye:
    """Locate a camera from one sighting per row of `joints` [rad, with zero corrections].

    Raises:
        CameraError: the poses are too few or too alike, an image is not of the intrinsics' size,
            or no camera pose explains the images.
    """
    check_pose_count(len(sightings))
    for sighting in sightings:
        intrinsics.check_size(*sighting.size, sighting.name)
    loop = _Loop(sightings, joints, intrinsics, mount, spec)
    loop.check_turns()
    poses = loop.closed_form()
    for joint_sigma in JOINT_SIGMAS:
        poses, _, variance, covariance = loop.fit(poses, joint_sigma)
        if variance <= 1.5:
            break
    misfit = loop.misfit(poses)
    if not misfit.max() <= MAX_MISFIT:
        raise CameraError(_explain_misfit(sightings, misfit, mount))

    position_sigma, angle_sigma = (
        float(np.sqrt(np.linalg.eigvalsh(covariance[part, part])[-1]))
        for part in (slice(0, 3), slice(3, 6))
    )
    warnings = []
    if position_sigma > WARN_POSITION_SIGMA or angle_sigma > WARN_ANGLE_SIGMA:
        warnings.append(
            f"the poses are too alike or too few to place the camera better than "
            f"±{1000 * position_sigma:.1f} mm and ±{np.degrees(angle_sigma):.1f}°; "
            f"add more, and {VARY}"
        )
    if (rms := np.sqrt(np.mean(misfit**2))) > WARN_MISFIT:
        warnings.append(
            f"the views disagree by {1000 * rms:.1f} mm; run `so101 zeros` first, and check "
            "that the camera and the board are firmly fixed"
        )
    scaled = loop.fit(poses, joint_sigma, find_scale=True)
    if abs(scaled.scale - 1) > max(WARN_SCALE, 4 * np.sqrt(scaled.covariance[-1, -1])):
        warnings.append(
            f"by the arm's own motion, the board is {scaled.scale:.1%} of its stated size; "
            "measure a square of the print, and give it as --square-mm"
        )
    return HandEye(*poses, position_sigma, angle_sigma, misfit, warnings)


def check_pose_count(count: int) -> None:
    if count < MIN_POSES:
        raise CameraError(
            f"too few poses: {count}, and hand-eye calibration needs at least {MIN_POSES}; "
            f"take about 15, and {VARY}"
        )


class _Fit(NamedTuple):
    poses: Poses
    scale: float
    variance: float  # of the weighed errors: 1 if the noise is as assumed
    covariance: Matrix  # of the camera's position and rotation, the board's, and the scale


class _Loop:
    """The views' poses and their uncertainty. Errors are small motions in the board's frame."""

    def __init__(
        self,
        sightings: Sequence[Sighting],
        joints: Matrix,
        intrinsics: Intrinsics,
        mount: Mount,
        spec: RobotSpec,
    ) -> None:
        model = ArmModel(spec=spec)
        self._sightings, self._mount = sightings, mount
        located = [_locate_board(sighting, intrinsics) for sighting in sightings]
        self._camera_from_board = np.array([pose for pose, _ in located])
        self._image_covariance = np.array([covariance for _, covariance in located])
        self._base_from_tool = np.array([model.tool_pose(q) for q in joints])
        self._tool_jacobian = np.array([model.tool_jacobian(q)[:, ARM] for q in joints])
        self._parent_from_holder = self._base_from_tool
        if mount is Mount.WRIST:
            self._parent_from_holder = np.linalg.inv(self._base_from_tool)

    def check_turns(self) -> None:
        """Turns about one axis cannot show where along that axis the camera is."""
        rotations = Rotation.from_matrix(self._base_from_tool[:, :3, :3])
        turns = (rotations.mean().inv() * rotations).as_rotvec()
        second = np.linalg.svd(turns, compute_uv=False)[1] / np.sqrt(len(turns))
        if second < MIN_TURN:
            raise CameraError(
                "the poses are too alike: the tool turns about one axis at most, which cannot "
                f"place a camera; {VARY}"
            )

    def closed_form(self) -> Poses:
        cv2 = opencv()
        moved, seen = np.linalg.inv(self._parent_from_holder), self._camera_from_board
        parts = [list(poses[:, :3, part].copy()) for poses in (moved, seen) for part in _PARTS]
        rotation, position = cv2.calibrateHandEye(*parts, method=cv2.CALIB_HAND_EYE_HORAUD)
        if not (np.isfinite(rotation).all() and np.isfinite(position).all()):
            raise CameraError("the board does not move with the arm; check --mount and the images")
        camera = pose_from(position.ravel(), Rotation.from_matrix(rotation))
        boards = moved @ camera @ seen
        mean_rotation = Rotation.from_matrix(boards[:, :3, :3]).mean()
        return camera, pose_from(np.median(boards[:, :3, 3], axis=0), mean_rotation)

    def fit(self, start: Poses, joint_sigma: float, find_scale: bool = False) -> _Fit:
        """Refine both poses and, with `find_scale`, the board's size against its stated one."""
        jacobian = self._board_jacobian(start[0])
        covariance = self._image_covariance + joint_sigma**2 * jacobian @ jacobian.swapaxes(1, 2)
        weights = np.linalg.inv(np.linalg.cholesky(covariance))

        def moved(step: Vector) -> tuple[Poses, float]:
            poses = start[0] @ to_pose(step[:6]), start[1] @ to_pose(step[6:12])
            return poses, 1.0 + (step[12] if find_scale else 0.0)

        def errors(step: Vector) -> Vector:
            return (weights @ to_six(self._mismatch(*moved(step)))[..., None]).ravel()

        # The soft loss keeps one bad view from hiding among the others.
        unmoved = np.zeros(12 + find_scale)
        fit = least_squares(errors, unmoved, loss="soft_l1", f_scale=3.0, max_nfev=50)
        variance = float(fit.fun @ fit.fun) / (len(fit.fun) - len(unmoved))
        return _Fit(*moved(fit.x), variance, max(variance, 1) * np.linalg.pinv(fit.jac.T @ fit.jac))

    def misfit(self, poses: Poses) -> Vector:
        shifts = (
            transform(mismatch, sighting.points) - sighting.points
            for mismatch, sighting in zip(self._mismatch(poses), self._sightings, strict=True)
        )
        return np.array([np.sqrt(np.mean(np.sum(shift**2, axis=1))) for shift in shifts])

    def _mismatch(self, poses: Poses, scale: float = 1.0) -> Matrix:
        parent_from_camera, holder_from_board = poses
        camera_from_board = self._camera_from_board.copy()
        camera_from_board[:, :3, 3] *= scale  # a larger board looks the same from further away
        seen = parent_from_camera @ camera_from_board
        return np.linalg.inv(seen) @ self._parent_from_holder @ holder_from_board

    def _board_jacobian(self, parent_from_camera: Matrix) -> Matrix:
        """(views, 6, 5): how each joint moves the board against the camera, up to a sign."""
        base_from_board = parent_from_camera @ self._camera_from_board
        if self._mount is Mount.WRIST:
            base_from_board = self._base_from_tool @ base_from_board
        lever = base_from_board[:, :3, 3:] - self._base_from_tool[:, :3, 3:]
        linear, angular = self._tool_jacobian[:, :3], self._tool_jacobian[:, 3:]
        into_board = base_from_board[:, :3, :3].swapaxes(1, 2)
        at_board = linear + np.cross(angular, lever, axis=1)
        return np.concatenate([into_board @ at_board, into_board @ angular], axis=1)


_PARTS = (slice(0, 3), slice(3, 4))  # a pose's rotation and position


def _locate_board(sighting: Sighting, intrinsics: Intrinsics) -> tuple[Matrix, Matrix]:
    """camera_from_board, and its covariance in the board's frame."""
    cv2 = opencv()
    view = (sighting.points, sighting.pixels, intrinsics.matrix, intrinsics.distortion)
    _, rotation, position = cv2.solvePnP(*view, flags=cv2.SOLVEPNP_SQPNP)
    rotation, position = cv2.solvePnPRefineLM(*view, rotation, position)
    pose = to_pose(np.concatenate([position.ravel(), rotation.ravel()]))

    def errors(step: Vector) -> Vector:
        seen = intrinsics.project(transform(pose @ to_pose(step), sighting.points))
        return (seen - sighting.pixels).ravel()

    error = errors(np.zeros(6))
    sigma = float(np.sqrt(error @ error / (len(error) - 6)))
    if not np.sqrt(2) * sigma <= MAX_REPROJECTION_PX:
        raise CameraError(
            f"the board in {sighting.name} misses the lens model by {np.sqrt(2) * sigma:.1f} px; "
            "check that the intrinsics are this camera's and that the board is flat"
        )
    jacobian = np.column_stack([(errors(step) - error) / 1e-6 for step in 1e-6 * np.eye(6)])
    return pose, max(sigma, MIN_CORNER_SIGMA_PX) ** 2 * np.linalg.inv(jacobian.T @ jacobian)


def _explain_misfit(sightings: Sequence[Sighting], misfit: Vector, mount: Mount) -> str:
    worst, typical = int(np.argmax(misfit)), float(np.median(misfit))
    if misfit[worst] > 3 * typical:
        return (
            f"{sightings[worst].name} disagrees with the other views by "
            f"{1000 * misfit[worst]:.0f} mm, so the arm, the board or the camera moved; "
            "leave that row out"
        )
    return (
        f"no {mount} camera explains these images: they disagree by {1000 * typical:.0f} mm; "
        "check --mount and --square-mm, and run `so101 zeros` first"
    )
