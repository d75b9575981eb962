"""`so101 learn` and `so101 tune`."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from so101.benchmarks.learning import repeated_mrad, uneven_arm
from so101.session.opening import open_session
from so101.trials.paths import make_path
from so101.trials.trial import run_trial
from so101.trials.tuning import cost
from so101_description.servo.profile import ProfileError, stock_profile
from so101_description.servo.profile_file import load_profile, save_profile
from so101_description.servo.residual import WEIGHT_COUNT, Residual
from so101_estimation.identification.replay import replay
from so101_estimation.logs import read_path, write_log
from so101_hardware.virtual import LockStepPort


@pytest.fixture
def profile(identified, tmp_path):
    return shutil.copy(identified, tmp_path / "arm.yaml")


@pytest.fixture(scope="module")
def uneven_log():
    with open_session(LockStepPort(uneven_arm())) as session:
        return session.track(make_path("multisine", 11, 40.0)).log


def test_a_residual_that_wins_is_kept_and_helps_in_closed_loop(
    so101, profile, uneven_log, tmp_path
):
    write_log(tmp_path / "run.csv", uneven_log)
    plain = load_profile(profile)
    result = so101("learn", "residual", tmp_path / "run.csv", "--profile", profile, "--json").json
    pan = result["joints"]["shoulder_pan"]
    assert pan["kept"] and pan["after_mrad"] < 0.6 * pan["before_mrad"]
    before, after = (
        run_trial("pd", uneven_arm(), make_path("multisine", 12, 4.0), each).score().rms_mrad
        for each in (plain, load_profile(profile))
    )
    assert after < 0.85 * before


def test_noise_teaches_nothing_and_leaves_the_profile(so101, profile, uneven_log, tmp_path):
    explained = replay(uneven_log, load_profile(profile))
    noise = np.random.default_rng(0).normal(0.0, 0.002, (len(explained), 6))
    noise[0] = 0.0
    columns = explained.columns | {"position": explained.column("position") + noise}
    write_log(tmp_path / "run.csv", replace(explained, columns=columns))
    stored = profile.read_bytes()
    result = so101("learn", "residual", tmp_path / "run.csv", "--profile", profile, "--json").json
    assert not result["kept"]
    assert profile.read_bytes() == stored


def test_a_short_log_or_a_stock_profile_is_refused(so101, profile, uneven_log, tmp_path):
    write_log(tmp_path / "run.csv", uneven_log.rows(slice(300)))
    assert "too short" in so101("learn", "residual", tmp_path / "run.csv", "--profile", profile).err
    save_profile(profile, stock_profile())
    assert "identify" in so101("learn", "residual", tmp_path / "run.csv", "--profile", profile).err


@given(st.integers(0, 2**32 - 1), st.floats(-1e3, 1e3), st.floats(-1e3, 1e3))
def test_a_residual_is_bounded_and_survives_the_profile(seed, position, velocity):
    made = Residual(np.random.default_rng(seed).normal(0, 5, (6, WEIGHT_COUNT)), np.full(6, 0.2))
    stored = Residual.of(stock_profile().with_section("residual", made.to_section()))
    state = np.full(6, position), np.full(6, velocity)
    assert np.abs(stored.torque(*state)).max() <= 0.2
    assert stored.torque(*state) == pytest.approx(made.torque(*state), abs=1e-3)


@pytest.mark.parametrize(
    "section",
    [
        "yes",
        {"knee": {}},
        {"gripper": {"bound": 0.1, "weights": [1.0]}},
        {"gripper": {"bound": 9.0, "weights": [1.0] * WEIGHT_COUNT}},
    ],
)
def test_a_damaged_residual_is_refused(section):
    with pytest.raises(ProfileError, match="residual"):
        Residual.of(stock_profile().with_section("residual", section))


def test_five_repeats_halve_the_error(identified):
    errors = repeated_mrad(uneven_arm(), load_profile(identified))
    assert errors[5] < errors[0] / 2


def test_the_learnt_path_is_a_target(so101, tmp_path):
    (tmp_path / "in.csv").write_text("time,shoulder_pan\n0,0\n0.3,0\n1.3,0.5\n1.6,0.5\n")
    options = ("--out", tmp_path / "out.csv", "--controller", "lead", "--repeats", 2, "--json")
    errors = so101("learn", "path", tmp_path / "in.csv", *options).json["rms_mrad"]
    assert errors[2] < errors[1] < errors[0]
    time, rows = read_path(tmp_path / "out.csv")
    assert 0.01 < np.interp(0.8, time, rows[:, 0]) - 0.25 <= 0.05  # it leads the lagging arm


def test_tuned_gains_are_no_worse_and_every_command_then_uses_them(so101, profile):
    result = so101("tune", "--profile", profile, "--arms", 2, "--candidates", 5, "--json").json
    assert result["cost_mrad"] <= result["default_cost_mrad"]
    tuned = load_profile(profile)
    worst = max(cost("pd", {}, tuned, 1_000_000 + arm, 1.0) for arm in range(2))
    assert worst == pytest.approx(result["cost_mrad"])
    with open_session(profile=tuned, gains={"damping": 0.1}) as session:
        gains = session.controller.law.gains
    assert (gains.stiffness, gains.damping) == (result["gains"]["stiffness"], 0.1)


def test_a_law_without_tracking_gains_is_not_tuned(so101, profile):
    outcome = so101("tune", "--profile", profile, "--controller", "direct")
    assert outcome.code == 1
    assert "choose one of" in outcome.err
