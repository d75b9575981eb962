"""The lens, the table point and hand-eye calibration, from rendered images."""

import re
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from so101_estimation.camera import synthetic
from so101_estimation.camera.board import Board, calibrate_lens
from so101_estimation.camera.hand_eye import calibrate_hand_eye
from so101_estimation.camera.lens import CameraError, load_intrinsics, save_intrinsics
from so101_estimation.camera.mounted import Mount, table_point
from so101_estimation.camera.poses import look_at, to_six, transform
from so101_estimation.camera.synthetic import WEBCAM

pytest.importorskip("cv2", reason="needs the camera extra")

BOARD = Board()
OVERHEAD = look_at((0.5, 0.1, 0.45), (0.2, 0.0, 0.0))


@cache
def recording(mount):
    rng = np.random.default_rng(0)
    rig = synthetic.random_rig(mount, BOARD, rng)
    lens = synthetic.Lens(WEBCAM)
    joints, images = synthetic.photograph_poses(lens, BOARD, mount, rig, 15, rng)
    return rig[0], joints, [BOARD.find(image, f"image {i}") for i, image in enumerate(images)]


def test_projection_is_the_plumb_bob_model():
    x, y = 0.4, -0.3
    k1, k2, p1, p2, _ = WEBCAM.distortion
    r2 = x * x + y * y
    radial = 1 + k1 * r2 + k2 * r2**2
    u = 560 * (x * radial + 2 * p1 * x * y + p2 * (r2 + 2 * x * x)) + 324
    v = 558 * (y * radial + p1 * (r2 + 2 * y * y) + 2 * p2 * x * y) + 236
    np.testing.assert_allclose(WEBCAM.project([2 * x, 2 * y, 2.0]), [[u, v]])


@given(st.floats(0, 639), st.floats(0, 479), st.floats(-0.05, 0.1))
def test_a_table_point_projects_back_onto_its_pixel(u, v, height):
    point = table_point(WEBCAM, OVERHEAD, (u, v), height)
    assert point[2] == pytest.approx(height)
    seen = WEBCAM.project(transform(np.linalg.inv(OVERHEAD), point))
    np.testing.assert_allclose(seen, [[u, v]], atol=1e-3)


def test_pixels_that_see_no_table_are_refused():
    level = look_at((0, 0, 0.2), (1, 0, 0.2))
    for pixel, message in (((320, 10), "not see"), ((320, 240), "not see"), ((700, 0), "outside")):
        with pytest.raises(CameraError, match=message):
            table_point(WEBCAM, level, pixel)


@pytest.mark.parametrize("mount", Mount)
def test_hand_eye_is_within_2_mm_and_half_a_degree_with_a_lens_from_the_same_images(mount):
    truth, joints, sightings = recording(mount)
    lens, _ = calibrate_lens(sightings)
    np.testing.assert_allclose(lens.matrix, WEBCAM.matrix, atol=2.0)
    fit = calibrate_hand_eye(sightings, joints, lens, mount)
    error = to_six(np.linalg.inv(truth) @ fit.parent_from_camera)
    assert np.linalg.norm(error[:3]) < 0.002 and np.linalg.norm(error[3:]) < np.radians(0.5)
    assert not fit.warnings


@pytest.mark.parametrize("mount", Mount)
def test_the_stated_uncertainty_follows_play_in_the_joints(mount):
    truth, joints, sightings = recording(mount)
    play = np.random.default_rng(1).uniform(-0.008, 0.008, joints.shape)
    fit = calibrate_hand_eye(sightings, joints + play, WEBCAM, mount)
    error = np.linalg.norm(truth[:3, 3] - fit.parent_from_camera[:3, 3])
    assert 0.0005 < fit.position_sigma < 0.002 and error < 4 * fit.position_sigma


@pytest.mark.parametrize("mount", Mount)
def test_a_board_that_was_printed_too_small_brings_a_warning(mount):
    _, joints, sightings = recording(mount)
    overstated = [sighting._replace(points=sighting.points / 0.97) for sighting in sightings]
    *_, warning = calibrate_hand_eye(overstated, joints, WEBCAM, mount).warnings
    assert float(re.search(r"is (\S+)% of its stated size", warning)[1]) == pytest.approx(
        97, abs=0.3
    )


def test_recordings_that_cannot_place_the_camera_are_named():
    _, joints, sightings = recording(Mount.WRIST)
    bumped, panned = joints.copy(), np.outer(np.linspace(-1, 1, 15), np.eye(6)[0])
    bumped[4, 1] += 0.2
    for views, poses, mount, message in (
        (sightings[:4], joints[:4], Mount.WRIST, "too few poses: 4"),
        (sightings, panned, Mount.WRIST, "too alike"),
        (sightings, bumped, Mount.WRIST, "image 4 disagrees"),
        (sightings, joints, Mount.FIXED, "check --mount"),
    ):
        with pytest.raises(CameraError, match=message):
            calibrate_hand_eye(views, poses, WEBCAM, mount)


def test_square_on_views_cannot_calibrate_a_lens():
    lens, rng = synthetic.Lens(WEBCAM), np.random.default_rng(0)
    poses = np.tile(np.eye(4), (6, 1, 1))
    poses[:, :3, 3] = np.linspace([-0.11, -0.08, 0.28], [-0.07, -0.04, 0.32], 6)
    with pytest.raises(CameraError, match="too alike"):
        calibrate_lens([BOARD.find(lens.photograph_board(BOARD, pose, rng), "") for pose in poses])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("plumb_bob", "equidistant", "distortion is equidistant"),
        ("image_width", "width", "lacks 'image_width'"),
        ("560.0", ".nan", "not a finite number"),
        ("image_width: 640", "image_width: 320", "principal point lies outside"),
    ],
)
def test_the_intrinsics_file(tmp_path, old, new, message):
    path = tmp_path / "camera.yaml"
    save_intrinsics(path, WEBCAM)
    assert load_intrinsics(path).to_document() == WEBCAM.to_document()
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(CameraError, match=message):
        load_intrinsics(path)
