from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from so101_description.servo.profile import (
    LEROBOT_SETTINGS,
    PARAMETER_NAMES,
    RAMP_TOP_SPEED,
    ProfileError,
    ServoSettings,
    stock_profile,
)
from so101_description.servo.profile_file import load_profile, save_profile

FITTED = replace(
    stock_profile(),
    source="fitted",
    joints=replace(stock_profile().joints, kick=np.full(6, 0.02)),
    payload=0.05,
    zero_correction=np.array([0.0, 0.03, -0.02, 0.0, 0.0, 0.0]),
    zero_source=("none", "geometry", "gravity", "none", "none", "none"),
    uncertainty={"stiffness": np.array([np.nan, 0.2, 0.3, 0.4, 0.5, 0.6])},
    not_excited={"torque_limit": np.array([True, False] * 3)},
    sections={"notes": {"wrist": {"size": [640, 480]}}},
)


@pytest.mark.parametrize("voltage", [7.4, 12.0])
def test_stock_servos_reach_the_real_no_load_speed(voltage):
    joints = stock_profile(voltage).joints
    speed = (joints.torque_limit * (1 - joints.load_friction) - joints.friction) / joints.damping
    assert np.all(np.minimum(speed, RAMP_TOP_SPEED) == pytest.approx(5.05, abs=0.35))


def test_a_saved_profile_loads_as_it_was(tmp_path):
    assert save_profile(tmp_path / "arm.yaml", FITTED) is None
    loaded = load_profile(tmp_path / "arm.yaml")
    for name in PARAMETER_NAMES:
        assert getattr(loaded.joints, name) == pytest.approx(getattr(FITTED.joints, name))
    assert loaded.zero_correction == pytest.approx(FITTED.zero_correction)
    assert (loaded.zero_source, loaded.sections) == (FITTED.zero_source, FITTED.sections)
    assert loaded.sigma("stiffness") == pytest.approx([0.3 * 17.0, 0.2, 0.3, 0.4, 0.5, 0.6])
    assert loaded.not_excited["torque_limit"].tolist() == [True, False] * 3


def test_saving_keeps_the_old_file_and_never_writes_a_bad_one(tmp_path):
    path = tmp_path / "arm.yaml"
    path.write_text("precious")
    assert save_profile(path, FITTED).read_text() == "precious"
    with pytest.raises(ProfileError, match="payload"):
        save_profile(path, replace(FITTED, payload=np.nan))
    assert load_profile(path).payload == 0.05


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("format: 1", "format: 2", "format is 2"),
        ("format: 1", "", "not a profile"),
        (
            "dead_time: 0.008",
            "dead_time: 20",
            r"shoulder_pan.dead_time` is 20, outside 0 to 0.25 s",
        ),
        ("stiffness: 17.0", "stiffness: .nan", "stiffness"),
        ("stiffness: 17.0", "stiffness: 8,9", "not a number"),
        ("stiffness: 17.0", "stifness: 17.0", "stifness"),
        ("  gripper:", "  jaw:", "jaw"),
        ("payload: 0.05", "payload: 0.05\npayload: 0.1", "repeats"),
        ("p: 16", "p: 16.5", "whole numbers"),
        ("zero_source: none", "zero_source: guess", "geometry"),
        ("joints:", "joints: [", "line"),
    ],
)
def test_a_damaged_profile_is_refused_by_name(tmp_path, old, new, message):
    path = tmp_path / "arm.yaml"
    save_profile(path, FITTED)
    path.write_text(path.read_text().replace(old, new, 1))
    with pytest.raises(ProfileError, match=message):
        load_profile(path)


@given(st.integers(1, 254), st.floats(4.5, 8.4))
def test_rescaling_follows_the_drive_and_can_be_undone(p, voltage):
    moved = FITTED.for_settings(ServoSettings(p=p), voltage)
    supply = moved.voltage / 7.4
    assert moved.voltage == pytest.approx(voltage, rel=0.053)
    assert moved.joints.stiffness == pytest.approx(17.0 * p / 16 * supply)
    assert moved.joints.torque_limit == pytest.approx(FITTED.joints.torque_limit * supply)
    assert moved.joints.kick * p == pytest.approx(0.02 * 16)
    assert moved.joints.damping == pytest.approx(FITTED.joints.damping)
    assert moved.with_p(16).sigma("stiffness")[1] == pytest.approx(0.2 * supply)


def test_the_ramp_changes_nothing_and_other_rescaling_is_announced(caplog):
    ramped = FITTED.for_settings(LEROBOT_SETTINGS, 7.3)
    assert ramped.settings == LEROBOT_SETTINGS and not caplog.text
    assert ramped.joints.stiffness == pytest.approx(FITTED.joints.stiffness)
    FITTED.for_settings(ServoSettings(p=32), 6.0)
    assert "P = 32" in caplog.text and "6.0 V" in caplog.text


@pytest.mark.parametrize(
    ("settings", "voltage", "message"),
    [
        (ServoSettings(i=4), 7.4, "I = 4"),
        (ServoSettings(d=0), 7.4, "D = 0"),
        (ServoSettings(), 12, "12.0 V"),
    ],
)
def test_what_cannot_be_rescaled_is_refused(settings, voltage, message):
    with pytest.raises(ProfileError, match=message):
        FITTED.for_settings(settings, voltage)


def test_a_profile_from_logs_without_a_supply_is_used_as_measured(caplog):
    used = replace(FITTED, voltage_known=False).for_settings(ServoSettings(), 12.0)
    assert used.joints.stiffness == pytest.approx(17.0) and "no supply" in caplog.text
