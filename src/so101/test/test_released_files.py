"""Files that release 467aeef stored open whole. The figures are what that release read in them."""

from pathlib import Path

import numpy as np
import pytest
import yaml

from so101_description.clearance.scene import Box, Cylinder, Scene, Sphere
from so101_description.clearance.scene_file import load_scene
from so101_description.servo.profile import ServoSettings
from so101_description.servo.profile_file import load_profile, to_document
from so101_estimation.camera.lens import load_intrinsics
from so101_estimation.camera.mounted import camera_in
from so101_estimation.logs import read_log, write_log
from so101_estimation.watchdog.limits import WatchdogLimits

RELEASED = Path(__file__).with_name("released")
LOG_SUMS = {"goal": 1234.9531, "position": 1211.7318, "target": 1211.8035, "load": 307.494}
BAG_SUMS = {"goal": 1094.8037, "position": 1111.432, "target": 1109.9455}


@pytest.fixture(autouse=True)
def no_warning(caplog):
    yield
    assert not caplog.get_records("call")


@pytest.mark.parametrize(
    ("name", "rows", "delay", "sums"),
    [("log.csv", 600, 0.00174, LOG_SUMS), ("bag", 271, -0.0027188, BAG_SUMS)],
)
def test_recordings(name, rows, delay, sums):
    log = read_log(RELEASED / name)
    assert (len(log), log.settings, log.voltage, log.virtual) == (rows, ServoSettings(), 7.4, False)
    assert log.goal_delay == pytest.approx(delay, abs=1e-7)
    found = {kind: np.nansum(np.abs(values)) for kind, values in log.columns.items()}
    assert found == pytest.approx(sums, abs=1e-4)


def test_a_log_is_written_as_it_was(tmp_path):
    write_log(tmp_path / "log.csv", read_log(RELEASED / "log.csv"))
    assert (tmp_path / "log.csv").read_text() == (RELEASED / "log.csv").read_text()


def test_the_profile_and_its_lens():
    profile, lens = load_profile(RELEASED / "profile.yaml"), load_intrinsics(RELEASED / "lens.yaml")
    assert to_document(profile) == yaml.safe_load((RELEASED / "profile.yaml").read_text())
    assert WatchdogLimits.for_profile(profile).tool_speed == 1.5
    camera = camera_in(profile)
    assert camera.parent_from_camera[:3, 3].tolist() == [0.004003, 0.053189, -0.084101]
    assert camera.intrinsics.to_document() == lens.to_document()
    assert lens.matrix[0].tolist() == [560.663014, 0.0, 324.020779]


def test_the_scene():
    assert load_scene(RELEASED / "scene.yaml") == Scene(
        (
            Box("wall", (0.25, 0.07, 0.08), (0.2, 0.02, 0.16), rpy=(0, 0, np.radians(10))),
            Cylinder("mug", (0.2, -0.2, 0.05), 0.04, 0.1),
            Sphere("lamp", (0.1, 0.25, 0.3), 0.05),
        ),
        table_height=-0.005,
        held=Box("cube", (-0.015, 0, 0), (0.03, 0.03, 0.03)),
    )
