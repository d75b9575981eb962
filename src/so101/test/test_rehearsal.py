"""Without a port the arm is the typical one, or the one that a fitted profile describes."""

from dataclasses import replace

import numpy as np
import pytest

from so101.session.opening import open_port, open_session
from so101.trials.tuning import arm_around
from so101_description.servo.profile import PARAMETER_NAMES, stock_profile
from so101_description.servo.profile_file import save_profile
from so101_hardware.virtual import LockStepPort, Mechanics, VirtualArm, default_profile, named_build

TYPICAL = named_build("typical")
ZEROS = np.array([0.05, -0.04, 0.03, 0.06, -0.2, 0.0])


def fitted(profile, **changes):
    return replace(profile, source="fitted", **changes)


def same_joints(a, b):
    return all(np.allclose(getattr(a.joints, n), getattr(b.joints, n)) for n in PARAMETER_NAMES)


@pytest.mark.parametrize("profile", [None, stock_profile(), stock_profile(12.0)])
def test_without_a_fitted_profile_the_arm_is_the_typical_one(profile):
    arm = open_port(None, None, profile).arm
    assert same_joints(arm.profile, TYPICAL.profile) and arm.mechanics == TYPICAL.mechanics
    assert arm.profile.voltage == (profile.voltage if profile else 7.4)


def test_a_weak_supply_weakens_the_typical_arm():
    joints = open_port(None, None, stock_profile(5.0)).arm.profile.joints
    assert joints.stiffness == pytest.approx(TYPICAL.profile.joints.stiffness * 5.0 / 7.4)


@pytest.mark.parametrize(
    ("profile", "mechanics"),
    [
        (named_build("lifelike", seed=3).profile, TYPICAL.mechanics),
        (default_profile(), Mechanics()),
    ],
)
def test_a_fitted_profile_shapes_the_arm(profile, mechanics):
    arm = open_port(None, None, fitted(profile)).arm
    assert same_joints(arm.profile, profile) and arm.mechanics == mechanics


@pytest.mark.parametrize("source", ["stock", "fitted"])
def test_the_profiles_zeros_and_payload_are_true_of_the_arm(source):
    profile = replace(stock_profile(), source=source, zero_correction=ZEROS, payload=0.1)
    with open_session(profile=profile) as session:
        arm = session.arm.port.arm
        assert session.position == pytest.approx(arm.true_position(), abs=0.002)
    assert arm.profile.payload == 0.1


@pytest.mark.parametrize("source", ["stock", "fitted"])
def test_a_result_says_whether_the_arm_was_shaped(so101, tmp_path, source):
    file, shaped = tmp_path / "arm.yaml", source == "fitted"
    save_profile(file, replace(stock_profile(), source=source))
    done = so101("move", "rest", "--profile", file)
    assert done.code == 0 and ("optimistic" in done.out) == ("optimistic" in done.err) == shaped
    for words in (["move", "rest"], ["track", tmp_path / "absent.csv"]):
        result = so101(*words, "--profile", file, "--json").json
        assert result["virtual"] and result.get("shaped_by_profile", False) == shaped


def test_an_arm_that_is_given_is_never_shaped(capsys):
    with open_session(LockStepPort(VirtualArm()), profile=fitted(stock_profile())) as session:
        assert session.virtual and same_joints(session.arm.port.arm.profile, default_profile())
    assert "shaped" not in capsys.readouterr().err


def test_tuning_varies_the_gears_and_the_firmware_too():
    profile = fitted(TYPICAL.profile)
    assert same_joints(arm_around(profile, 1, 0.0).profile, profile)
    arm = arm_around(profile, 1, 1.0)
    for name in ("play", "gear_compliance", "cogging", "startup", "kick", "load_friction"):
        ratio = getattr(arm.profile.joints, name) / getattr(profile.joints, name)
        assert np.ptp(ratio) > 0.02 and np.all((ratio > 1 / 1.3) & (ratio < 1.3))
    assert arm.mechanics == TYPICAL.mechanics
