"""Joint zeros and the tool point from touched points."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import least_squares

from so101_description.model.dynamics import ArmModel
from so101_description.servo.profile import stock_profile
from so101_estimation.identification.zeros import Touches, ZeroError, fit_zeros, tool_point

MODEL, PROFILE = ArmModel(), stock_profile()
LOWER, UPPER = np.array([-1.2, -1.2, -1.2, -1.2, -2, 0]), np.array([1.2, 1.0, 1.2, 1.5, 2, 0])
POINT = np.array([0.22, 0.03, 0.0])


def tips(joints, zeros, tool):
    return np.array([(MODEL.tool_pose(q + zeros) @ [*tool, 1])[:3] for q in joints])


class TrueArm:
    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)
        self.zeros = np.radians(self.rng.uniform(-5, 5, 6))
        self.tool = self.rng.uniform(-0.015, 0.015, 3)

    def measured(self, count, spread=1.0):
        joints = spread * self.rng.uniform(LOWER, UPPER, (count, 6))
        return Touches(joints, tips(joints, self.zeros, self.tool) + self.noise(count))

    def touching(self, point, count):
        """Poses that put the tip on one point, to 1 mm."""
        joints = []
        for pitch, roll in self.rng.uniform([0.3, -2.0], [2.0, 2.0], (count, 2)):

            def pose(three, pitch=pitch, roll=roll):
                return np.array([*three, pitch - three[1] - three[2], roll, 0.0])

            aim = point + self.noise(1)[0]
            fit = least_squares(
                lambda three, aim=aim: tips([pose(three)], self.zeros, self.tool)[0] - aim,
                [0.0, 0.0, 0.5],
            )
            joints.append(pose(fit.x))
        return np.array(joints)

    def noise(self, count):
        return self.rng.normal(0, 0.001, (count, 3))

    def fresh_error(self, fit, pan=0.0):
        joints = self.rng.uniform(LOWER, UPPER, (100, 6))
        believed = tips(joints, fit.zero_correction + pan * np.eye(6)[0], fit.tool_point)
        error = believed - tips(joints, self.zeros, self.tool)
        return np.sqrt(np.mean(np.sum(error**2, axis=1)))


@pytest.mark.parametrize("seed", range(10))
def test_measured_points_bring_the_tool_within_2_mm_on_fresh_poses(seed):
    arm = TrueArm(seed)
    fit = fit_zeros(arm.measured(20), PROFILE)
    assert arm.fresh_error(fit) < 0.002 and not fit.warnings
    assert fit.fitted.tolist() == [True] * 4 + [False] * 2
    assert (np.abs(fit.zero_correction - arm.zeros)[:4] < 4 * fit.zero_sigma[:4]).all()
    assert fit.zero_correction[4] == 0 and "wrist_roll zero cannot be told" in fit.notes[0]


def test_one_unmeasured_point_leaves_the_zeros_that_only_move_it():
    arm = TrueArm(1)
    fit = fit_zeros(Touches(arm.touching(POINT, 30), np.full((30, 3), np.nan)), PROFILE)
    assert fit.fitted[:4].tolist() == [False, False, True, True] and fit.tool_fitted
    assert "shoulder_pan zero cannot be told from repeated touches" in fit.notes[1]
    assert "shoulder_lift" in fit.notes[2]
    assert fit.zero_correction[:2].tolist() == [0, 0]
    assert (np.abs(fit.zero_correction - arm.zeros)[2:4] < 4 * fit.zero_sigma[2:4]).all()


def test_points_of_known_height_give_all_but_the_pan_zero():
    arm = TrueArm(2)
    joints = np.vstack([arm.touching(POINT * scale, 15) for scale in (0.8, 1.15)])
    points = np.tile([np.nan, np.nan, 0.0], (30, 1))
    fit = fit_zeros(Touches(joints, points, ["near"] * 15 + ["far"] * 15), PROFILE)
    assert fit.fitted[:4].tolist() == [False, True, True, True]
    assert arm.fresh_error(fit, pan=arm.zeros[0]) < 0.003


@pytest.mark.parametrize("spread", [0.02, 0.1, 0.2])
def test_poses_that_are_too_alike_bring_a_warning_or_a_refusal(spread):
    try:
        (message,) = fit_zeros(TrueArm(3).measured(15, spread), PROFILE).warnings
    except ZeroError as error:
        message = str(error)
    assert "too alike" in message


def test_without_rolling_the_tool_point_takes_up_the_wrist_flex_zero():
    arm = TrueArm(6)
    joints = arm.measured(20).joints * [1, 1, 1, 1, 0, 0]
    fit = fit_zeros(Touches(joints, tips(joints, arm.zeros, arm.tool) + arm.noise(20)), PROFILE)
    assert fit.tool_fitted and fit.miss.mean() < 0.002
    assert "too alike to show the wrist_flex zero (left" in fit.warnings[0]


def test_bad_touches_are_named():
    touches = TrueArm(4).measured(20)
    with pytest.raises(ZeroError, match="too few poses: 4"):
        fit_zeros(Touches(touches.joints[:4], touches.points[:4]), PROFILE)
    with pytest.raises(ZeroError, match="check the points' axes"):
        fit_zeros(replace(touches, points=touches.points * [1, -1, 1]), PROFILE)
    touches.points[6, 0] += 0.03
    with pytest.raises(ZeroError, match="touch 7 misses its point"):
        fit_zeros(touches, PROFILE)


def test_the_profile_keeps_what_was_not_fitted_and_a_second_fit_changes_nothing():
    touches = TrueArm(5).measured(20)
    old = replace(PROFILE, zero_correction=np.full(6, 0.01), zero_source=("gravity",) * 6)
    new = fit_zeros(touches, old).applied_to(old)
    assert new.zero_source == ("geometry",) * 4 + ("gravity",) * 2
    assert new.zero_correction[4:].tolist() == [0.01, 0.01]
    again = fit_zeros(touches, new)
    np.testing.assert_allclose(again.zero_correction, new.zero_correction, atol=1e-6)
    np.testing.assert_allclose(again.tool_point, tool_point(new), atol=1e-6)
