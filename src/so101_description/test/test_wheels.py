"""Wheel kinematics and odometry, against closed forms and LeRobot's published layout."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from so101_description.model.wheels import (
    Wheels,
    advance,
    seen_from,
    turning,
    wheels_of,
    with_wheels,
)
from so101_description.robot import LEKIWI
from so101_description.servo.profile import ProfileError, stock_profile
from so101_description.servo.profile_file import load_profile, save_profile

KIWI = Wheels.nominal(LEKIWI.base)
TWISTS = st.tuples(*[st.floats(-2.0, 2.0)] * 3).map(np.array)


def test_a_lekiwis_wheels_roll_as_lerobots_do():
    along = np.radians([150.0, -90.0, 30.0])
    rows = np.column_stack([np.cos(along), np.sin(along), [0.125] * 3]) / 0.05
    assert np.transpose([KIWI.speeds(twist) for twist in np.eye(3)]) == pytest.approx(rows)


def test_one_wheel_that_is_a_hundredth_large_costs_42_cm_and_10_degrees_in_5_m():
    angles = np.linspace(0.0, 5.0 / 0.05, 1001)[:, None] * np.ones(2)
    believed = Wheels.differential(0.3, 0.05).odometry(angles)[-1]
    true = Wheels.differential(0.3, (0.05, 0.0505)).odometry(angles)[-1]
    assert believed == pytest.approx([5.0, 0.0, 0.0])
    assert (
        round(100 * math.dist(true[:2], believed[:2])) == 42 and round(math.degrees(true[2])) == 10
    )


@given(TWISTS)
def test_speeds_and_twist_undo_each_other(twist):
    assert KIWI.twist(KIWI.speeds(twist)) == pytest.approx(twist, abs=1e-12)
    two = Wheels.differential(0.3, (0.04, 0.05))
    assert two.twist(two.speeds(twist)) == pytest.approx(twist * (1, 0, 1), abs=1e-12)


@given(TWISTS)
def test_odometry_is_exact_along_an_arc_however_coarse_its_steps(twist):
    pose = np.zeros(3)
    for _ in range(2000):
        pose += turning(pose[2] + twist[2] / 4000) @ twist / 2000
    coarse = KIWI.odometry(np.linspace(0.0, 1.0, 3)[:, None] * KIWI.speeds(twist))[-1]
    assert coarse == pytest.approx(pose, abs=1e-6) == advance(np.zeros(3), twist)


@given(TWISTS, TWISTS)
def test_a_pose_seen_from_another_leads_back_to_it(origin, pose):
    assert origin + turning(origin[2]) @ seen_from(origin, pose) == pytest.approx(pose, abs=1e-12)


def test_a_profile_keeps_measured_wheels(tmp_path):
    measured = Wheels.omni(LEKIWI.base.bearings, 0.128, (0.0501, 0.0508, 0.0497))
    save_profile(tmp_path / "kiwi.yaml", with_wheels(stock_profile(model="lekiwi"), measured))
    kept = wheels_of(load_profile(tmp_path / "kiwi.yaml"))
    assert kept.speeds((1, 2, 3)) == pytest.approx(measured.speeds((1, 2, 3)))


@pytest.mark.parametrize(
    "section",
    [
        {"radii": [50, 50, 50], "distance": 125},
        {"radii": [0.05, 0.05], "distance": 0.125},
        {"radii": [0.05, math.nan, 0.05], "distance": 0.125},
        {"radii": [0.05] * 3, "distanse": 0.125},
        "round",
    ],
)
def test_wheels_that_cannot_be_are_refused(section):
    with pytest.raises(ProfileError, match="wheels"):
        wheels_of(stock_profile(model="lekiwi").with_section("wheels", section))
