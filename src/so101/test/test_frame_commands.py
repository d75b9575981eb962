"""`so101 capture`, `so101 zeros` and `so101 camera`, as a user runs them."""

import io
import shutil
from dataclasses import replace

import numpy as np
import pytest

from so101.cli.app import main
from so101_description.model.dynamics import ArmModel
from so101_description.servo.profile import stock_profile
from so101_description.servo.profile_file import load_profile, save_profile
from so101_estimation.camera.lens import Intrinsics, save_intrinsics
from so101_estimation.camera.mounted import camera_in
from so101_estimation.camera.poses import transform
from so101_estimation.camera.synthetic import WEBCAM
from so101_estimation.logs.pose_list import read_pose_list, write_pose_list
from so101_hardware.virtual import PtyServer, VirtualArm

cv2 = pytest.importorskip("cv2", reason="needs the camera extra")

HAND_EYE = "camera hand-eye poses.csv --mount wrist --intrinsics lens.yaml --profile arm.yaml"


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    folder = tmp_path_factory.mktemp("example")
    with pytest.raises(SystemExit, match="0"):
        main(["camera", "example", str(folder), "--poses", "8"])
    save_intrinsics(folder / "lens.yaml", WEBCAM)
    save_profile(folder / "arm.yaml", replace(stock_profile(), virtual=True))
    return folder


@pytest.fixture
def folder(example, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(example, tmp_path, dirs_exist_ok=True))
    return tmp_path


def write_touches(path, zeros, count=20):
    joints = np.random.default_rng(0).uniform(-1.2, 1.2, (count, 6))
    points_mm = 1000 * np.array([ArmModel().tool_position(q + zeros) for q in joints])
    write_pose_list(path, joints, dict(zip(("X (mm)", "y_mm", "z [mm]"), points_mm.T, strict=True)))


def test_from_images_to_a_point_on_the_table(so101, folder):
    assert so101("camera", "board").code == 0
    assert (folder / "board.pdf").read_bytes().startswith(b"%PDF")
    assert so101("camera", "intrinsics", ".", "--out", "lens.yaml", "--json").json["rms_px"] < 0.3
    assert so101(*HAND_EYE.split(), "--json").json["parent_frame"] == "gripper_frame_link"
    camera = camera_in(load_profile("arm.yaml"))
    q, point = read_pose_list(folder / "poses.csv").joints[0], np.array([0.25, 0.02, 0.0])
    base_from_camera = camera.base_from_camera(ArmModel().tool_pose(q))
    (pixel,) = WEBCAM.project(transform(np.linalg.inv(base_from_camera), point))
    locate = ("camera", "locate", *pixel, "--profile", "arm.yaml")
    found = so101(*locate, "--joints", *q[:5], "--json").json
    np.testing.assert_allclose(found["point"], point, atol=0.001)
    in_degrees = [f"{angle}deg" for angle in np.degrees(q[:5])]
    assert so101(*locate, "--joints", *in_degrees).out == so101(*locate, "--joints", *q[:5]).out
    assert "add --joints" in so101(*locate).err

    write_touches(folder / "touches.csv", np.full(6, 0.03))
    assert "hand-eye` again" in so101("zeros", "touches.csv", "--profile", "arm.yaml").err
    assert camera_in(load_profile("arm.yaml")).name == "wrist"


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("few", "too few poses: 3"),
        ("blank", "poses-002.png shows no board"),
        ("size", "is 640 x 480, but the intrinsics are for another image size, 1280 x 720"),
        ("missing", "there is no image"),
    ],
)
def test_a_failed_hand_eye_names_the_cause_and_leaves_the_profile(so101, folder, fault, message):
    poses, before = folder / "poses.csv", (folder / "arm.yaml").read_bytes()
    if fault == "few":
        poses.write_text("\n".join(poses.read_text().splitlines()[:4]))
    elif fault == "blank":
        cv2.imwrite("poses-002.png", np.full((480, 640), 128, np.uint8))
    elif fault == "size":
        save_intrinsics(folder / "lens.yaml", Intrinsics.ideal(1280, 720, 900.0))
    else:
        (folder / "poses-002.png").unlink()
    outcome = so101(*HAND_EYE.split())
    assert outcome.code == 1 and message in outcome.err
    assert (folder / "arm.yaml").read_bytes() == before and not list(folder.glob("*.bak"))


def test_rendered_images_never_enter_a_real_profile(so101, folder):
    save_profile("arm.yaml", stock_profile())
    assert "real arm's" in so101(*HAND_EYE.split()).err


def test_zeros_are_saved_and_a_failure_leaves_them(so101, tmp_path):
    touches, profile = tmp_path / "touches.csv", tmp_path / "arm.yaml"
    write_touches(touches, np.radians([4, -3, 2, 5, 0, 0]))
    assert "--voltage" in so101("zeros", touches, "--profile", profile).err
    result = so101("zeros", touches, "--profile", profile, "--voltage", 12, "--json").json
    assert result["not_fitted"] == ["wrist_roll"] and result["rms_mm"] < 0.1
    saved = load_profile(profile)
    np.testing.assert_allclose(np.degrees(saved.zero_correction), [4, -3, 2, 5, 0, 0], atol=0.01)
    before = profile.read_bytes()
    write_touches(touches, np.zeros(6), count=3)
    assert "too few poses" in so101("zeros", touches, "--profile", profile).err
    touches.write_text(touches.read_text().replace("X (mm)", "x"))
    assert "name the column x_mm" in so101("zeros", touches, "--profile", profile).err
    assert profile.read_bytes() == before


@pytest.mark.realtime
def test_capture_records_points_and_images_and_writes_to_no_servo(so101, folder, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("0.2 0.05 0\n0.2 oops\na -0.0024\n\nq\n\n"))
    video = cv2.VideoWriter("camera.avi", cv2.VideoWriter.fourcc(*"MJPG"), 30, (64, 48))
    for _ in range(20):
        video.write(np.full((48, 64, 3), 200, np.uint8))
    video.release()
    arm = VirtualArm(trace=True)
    with PtyServer(arm) as server:
        outcome = so101("capture", "touches.csv", "--port", server.path)
        so101("capture", "views.csv", "--port", server.path, "--camera", "camera.avi")
        assert "exists already" in so101("capture", "views.csv", "--port", server.path).err
    touches = read_pose_list(folder / "touches.csv")
    assert "Not recorded: '0.2 oops'" in outcome.err and touches.labels == ["", "a", "a"]
    np.testing.assert_array_equal(touches.points[:2], [[0.2, 0.05, 0], [np.nan, np.nan, -0.0024]])
    np.testing.assert_allclose(touches.joints[0], arm.true_position(), atol=0.01)
    (image,) = read_pose_list(folder / "views.csv").images
    assert cv2.imread(image).shape == (48, 64, 3)
    assert not any(packet.writes() for packet in arm.trace)
