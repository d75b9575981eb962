"""`so101 track`, from a file to packets to a simulated arm."""

import io
import json

import numpy as np
import pytest

from so101.session import opening as session
from so101.trials.trial import run_trial
from so101_controllers.targets.sampled import SampledTarget
from so101_description.robot import TICK, is_folded
from so101_estimation.logs import read_log, read_path
from so101_hardware import virtual
from so101_hardware.setup.calibration import load_calibration

WAVE = "time,shoulder_pan,shoulder_lift,elbow_flex\n" + "".join(
    f"{t:.2f},{0.3 * (1 - np.cos(3 * t)):.4f},-0.5,0.4\n" for t in np.arange(0, 2, 0.02)
)


@pytest.fixture
def arm(monkeypatch):
    """The arm behind the command, whatever its --port."""
    arm = virtual.VirtualArm(trace=True)
    monkeypatch.setattr(session, "open_port", lambda *_: virtual.LockStepPort(arm))
    return arm


@pytest.fixture
def wave(tmp_path):
    (tmp_path / "wave.csv").write_text(WAVE)
    return tmp_path / "wave.csv"


def episode(so101, shared, number, *options):
    calibration = shared / "calibrations/follower.json"
    options = ("--speed", 0.5, "--units", "percent", "--calibration", calibration, *options)
    outcome = so101("track", shared / "logs/lerobot-v3", "--episode", number, "--json", *options)
    assert outcome.code == 0, outcome.err
    return outcome.json


def test_pd_follows_a_real_episode_many_times_more_closely_than_direct(so101, shared):
    direct = episode(so101, shared, 0, "--controller", "direct")
    pd = episode(so101, shared, 0)
    assert pd["rms_mrad"] < direct["rms_mrad"] / 20
    assert pd["rms_mrad"] < pd["max_mrad"] < 15
    assert pd["overruns"] == 0


@pytest.mark.parametrize("number", range(1, 7))
def test_every_real_episode_runs(so101, shared, number):
    assert episode(so101, shared, number)["rms_mrad"] < 10


@pytest.mark.parametrize("seed", range(4))
def test_the_stock_profile_serves_random_arms_and_they_rest_quietly(shared, seed):
    calibration = load_calibration(str(shared / "calibrations/follower.json"))
    time, rows = read_path(shared / "logs/lerobot-v3", 0, "percent", calibration.limits)
    path = SampledTarget(np.append(2 * time, 2 * time[-1] + 3), np.vstack([rows, rows[-1]]))
    pd, direct = (
        run_trial(name, virtual.random_arm(seed, calibration), path) for name in ("pd", "direct")
    )
    assert pd.score().rms_mrad < direct.score().rms_mrad / 12
    assert pd.swing_mrad(last=2.0) < 1000 * TICK


def test_a_run_ends_parked_and_its_log_is_a_target(so101, arm, wave, tmp_path):
    found = arm.true_position()
    first = so101("track", wave, "--json", "--record", tmp_path / "run.csv").json
    assert is_folded(arm.true_position())
    assert arm.true_position() == pytest.approx(found, abs=0.06)
    assert not arm.truth().torque_on.any()

    log = read_log(tmp_path / "run.csv")
    assert len(log) == first["cycles"]
    assert log.column("target")[:, 3:] == pytest.approx(
        np.tile(found[3:], (len(log), 1)), abs=0.002
    )
    assert so101("track", tmp_path / "run.csv", "--json").json["rms_mrad"] < 2 * first["rms_mrad"]


@pytest.mark.parametrize(
    ("rows", "options", "cause"),
    [
        ("time,elbow_flex\n0,0\n1,nan\n", (), "elbow_flex"),
        ("time,elbow_flex\n0,0\n2,0.1\n1,0\n", (), "time"),
        ("time,knee\n0,0\n1,0.1\n", (), "knee"),
        ("time,elbow_flex\n0,0\n1,45\n", (), "deg"),
        ("time,shoulder_lift\n0,0\n5,2.6\n", (), "range"),
        ("time,shoulder_lift,elbow_flex,wrist_flex\n0,0,0,0\n3,1.3,0,0.3\n", (), "below the table"),
        (WAVE, ("--controller", "magic"), "choose one of"),
        (WAVE, ("--rate", "nan"), "--rate"),
        (WAVE, ("--speed", "0"), "--speed"),
        (WAVE, ("--calibration", "nobody"), "nobody"),
        (WAVE, ("--profile", "absent.yaml"), "absent.yaml"),
        (WAVE, ("--record", "absent/run.csv"), "absent"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_bad_input_is_refused_before_any_write(so101, arm, tmp_path, rows, options, cause):
    (tmp_path / "target.csv").write_text(rows)
    outcome = so101("track", tmp_path / "target.csv", "--json", *options)
    assert outcome.code == 1
    assert cause in json.loads(outcome.out)["error"]
    assert outcome.err.count("error:") == 1
    assert not arm.writes()


def test_a_missing_port_is_named(so101, wave, tmp_path):
    outcome = so101("track", wave, "--port", tmp_path / "ttyNone", "--yes")
    assert outcome.code == 1
    assert "ttyNone" in outcome.err


def test_the_target_is_never_overwritten(so101, wave):
    assert "overwrite" in so101("track", wave, "--record", wave).err
    assert wave.read_text() == WAVE


@pytest.mark.parametrize(("answer", "moves"), [("y\n", True), ("\n", False), ("", False)])
def test_a_real_port_needs_a_yes(so101, arm, wave, monkeypatch, answer, moves):
    monkeypatch.setattr("sys.stdin", io.StringIO(answer))
    outcome = so101("track", wave, "--port", "/dev/arm")
    assert (outcome.code == 0, bool(arm.writes())) == (moves, moves)


def test_a_jump_in_the_path_is_followed_at_the_speed_limit(so101, arm, tmp_path):
    rows = "time,shoulder_pan\n0,0\n0.5,0\n0.52,0.4\n1.5,0.4\n"
    (tmp_path / "step.csv").write_text(rows)
    outcome = so101("track", tmp_path / "step.csv", "--units", "rad")
    assert outcome.code == 0
    assert "faster than" in outcome.err


def test_a_stopped_run_keeps_its_log(so101, arm, wave, tmp_path):
    arm.block(0, upper=0.3)
    outcome = so101("track", wave, "--record", tmp_path / "run.csv")
    assert outcome.code == 1
    assert "shoulder_pan" in outcome.err and "so101 release" in outcome.err
    assert arm.truth().torque_on.all()
    assert 0.3 < read_log(tmp_path / "run.csv").duration < 1.0
