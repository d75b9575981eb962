"""How well hand-eye and zero calibration recover a known truth, over seeded random cases."""

import numpy as np

from so101_description.model.dynamics import ArmModel
from so101_description.model.frames import inverse
from so101_description.robot import JOINT_COUNT, Matrix, Vector
from so101_description.servo.profile import stock_profile
from so101_estimation.camera import synthetic
from so101_estimation.camera.board import Board, calibrate_lens
from so101_estimation.camera.hand_eye import calibrate_hand_eye
from so101_estimation.camera.mounted import Mount
from so101_estimation.camera.poses import to_six, transform
from so101_estimation.identification.zeros import Touches, fit_zeros

RIGS, VIEWS = 20, 15
PLAYS_DEG = (0.0, 0.5)  # in each joint, which its encoder does not see
ARMS, TOUCH_COUNTS, FRESH_POSES = 100, (10, 20), 200
ZERO_ERROR, TOOL_OFFSET, RULER_NOISE = np.radians(5.0), 0.015, 0.001  # the last two in metres


def hand_eye_errors(mount: Mount, seed: int) -> list[tuple[float, float]]:
    """[mm] and [°] for each play. The lens is calibrated from the same images."""
    rng, board = np.random.default_rng(seed), Board()
    rig = synthetic.random_rig(mount, board, rng)
    lens = synthetic.Lens(synthetic.WEBCAM)
    joints, images = synthetic.photograph_poses(lens, board, mount, rig, VIEWS, rng)
    sightings = [board.find(image, "a view") for image in images]
    intrinsics, _ = calibrate_lens(sightings)
    errors = []
    for play in np.radians(PLAYS_DEG):
        readings = joints + play * rng.uniform(-0.5, 0.5, joints.shape)
        fit = calibrate_hand_eye(sightings, readings, intrinsics, mount)
        shift, turn = np.linalg.norm(
            to_six(inverse(rig[0]) @ fit.parent_from_camera).reshape(2, 3), axis=1
        )
        errors.append((1000 * shift, np.degrees(turn)))
    return errors


def tool_errors_mm(count: int, seed: int) -> tuple[float, float]:
    """Root mean square over fresh poses, before and after calibration from measured points."""
    rng, model = np.random.default_rng(seed), ArmModel()

    def tips(joints: Matrix, zeros: Vector, tool: Vector) -> Matrix:
        return np.array([transform(model.tool_pose(q + zeros), tool) for q in joints])

    truth = rng.uniform(-ZERO_ERROR, ZERO_ERROR, JOINT_COUNT), rng.uniform(-1, 1, 3) * TOOL_OFFSET
    touched, fresh = (rng.uniform(*model.limits, (n, JOINT_COUNT)) for n in (count, FRESH_POSES))
    points = tips(touched, *truth) + rng.normal(0.0, RULER_NOISE, (count, 3))
    fit = fit_zeros(Touches(touched, points), stock_profile())
    before, after = (
        1000 * np.linalg.norm(tips(fresh, *believed) - tips(fresh, *truth)) / np.sqrt(len(fresh))
        for believed in (
            (np.zeros(JOINT_COUNT), np.zeros(3)),
            (fit.zero_correction, fit.tool_point),
        )
    )
    return float(before), float(after)


def _spread(values: Vector) -> str:
    return f"{np.median(values):.2f} ({values.max():.2f})"


def main() -> None:
    print(f"Hand-eye from {VIEWS} rendered images: median (worst) of {RIGS} rigs")
    for mount in Mount:
        errors = np.array([hand_eye_errors(mount, seed) for seed in range(RIGS)])
        for play, (shift, turn) in zip(PLAYS_DEG, errors.transpose(1, 2, 0), strict=True):
            print(f"  {mount}, {play:g}° of play: {_spread(shift)} mm, {_spread(turn)}°")
    print(f"Tool error on fresh poses: median (worst) of {ARMS} arms")
    for count in TOUCH_COUNTS:
        before, after = np.array([tool_errors_mm(count, seed) for seed in range(ARMS)]).T
        print(f"  {count} points: {_spread(before)} mm before, {_spread(after)} mm after")


if __name__ == "__main__":
    main()
