from dataclasses import replace

import numpy as np
import pytest

from so101.session.errors import StoppedError
from so101.tasks import identify as identifying
from so101.tasks.probe import RESTORED, probe
from so101_description.servo.profile import ServoSettings, stock_profile
from so101_description.servo.profile_file import load_profile, save_profile
from so101_estimation.identification.screening import FitError
from so101_estimation.logs import read_log
from so101_hardware.feetech.bus import Bus
from so101_hardware.virtual import (
    LockStepPort,
    Mechanics,
    VirtualArm,
    default_profile,
    random_profile,
)


def assert_timing_matches(found, true):
    lags = [(one.joints.damping / one.joints.stiffness)[:5] for one in (found, true)]
    assert lags[0] == pytest.approx(lags[1], rel=0.1)
    assert found.joints.dead_time[:5] == pytest.approx(true.joints.dead_time[:5], abs=0.004)
    assert found.payload == 0.0 and not found.zero_correction.any()


def test_identify_finds_the_default_arm_within_its_error_bars(identified):
    found, true = load_profile(identified), default_profile()
    assert_timing_matches(found, true)
    for name in ("stiffness", "dead_band", "load_friction"):
        miss = np.abs(getattr(found.joints, name) - getattr(true.joints, name))
        assert np.all(miss < 4 * found.sigma(name)), name


def test_identify_copes_with_backlash_and_a_flexible_mount():
    true, mechanics = random_profile(8), Mechanics(backlash=0.0087, flex_frequency=4.5)
    found = identifying.identify(LockStepPort(VirtualArm(None, true, mechanics=mechanics)))
    assert_timing_matches(found.profile, true)
    assert found.validation.rms < 0.001 and found.log.duration < 100.0


def test_identify_keeps_what_else_the_replaced_profile_knew(so101, tmp_path):
    out = tmp_path / "arm.yaml"
    earlier = replace(
        stock_profile(), zero_source=("none", "geometry", *["none"] * 4), virtual=True
    )
    save_profile(out, earlier.with_section("notes", {"wrist": 1}))
    result = so101("identify", "--out", out, "--seconds", 30, "--json").json
    assert result["validation_rms_mrad"] < 1.5 < 30.0 < result["goal_rms_mrad"]
    assert read_log(result["log"]).duration == pytest.approx(result["seconds"], abs=1e-3)
    kept = load_profile(out)
    assert kept.virtual and result["virtual"] and read_log(result["log"]).virtual
    assert (kept.source, kept.zero_source[1], kept.sections["notes"]) == (
        "fitted",
        "geometry",
        {"wrist": 1},
    )
    assert load_profile(tmp_path / "arm.yaml.1.bak").source == "stock"


def test_a_failed_fit_loses_no_log(so101, tmp_path, monkeypatch):
    def fail(*_):
        raise FitError("no luck")

    monkeypatch.setattr(identifying, "fit_profile", fail)
    outcome = so101("identify", "--out", tmp_path / "arm.yaml", "--seconds", 30)
    assert outcome.code == 1 and "no luck" in outcome.err
    assert [path.name for path in tmp_path.iterdir()] == ["arm-log.csv"]


def test_a_stopped_excitation_loses_no_log(tmp_path):
    def stop(fraction):
        if fraction > 0.03:
            raise StoppedError("enough")

    with pytest.raises(StoppedError):
        identifying.excite(None, save_to=tmp_path / "log.csv", progress=stop)
    assert read_log(tmp_path / "log.csv").duration > 2.0


@pytest.fixture
def direct_log(so101, identified, tmp_path):
    time = np.arange(0.0, 4.0, 0.02)
    wave = 0.3 * (1 - np.cos(2.5 * time))
    rows = np.column_stack([time, wave, -0.4 + wave, 0.2 - wave])
    header = "time,shoulder_pan,shoulder_lift,elbow_flex"
    np.savetxt(tmp_path / "path.csv", rows, delimiter=",", header=header, comments="")
    log = tmp_path / "<b>run.csv"
    assert (
        so101(
            "track",
            tmp_path / "path.csv",
            "--controller",
            "direct",
            "--record",
            log,
            "--profile",
            identified,
        ).code
        == 0
    )
    return log


def test_replay_and_report_explain_a_run_with_lerobots_ramp(
    so101, identified, direct_log, tmp_path
):
    result = so101(
        "replay", direct_log, "--profile", identified, "--out", tmp_path / "p.csv", "--json"
    ).json
    assert result["rms_mrad"] < 1.0 and result["acceleration"] == 254
    assert np.array_equal(read_log(tmp_path / "p.csv").time, read_log(direct_log).time)

    page = tmp_path / "report.html"
    result = so101("report", direct_log, "--profile", identified, "--out", page, "--json").json
    assert result["explained_mrad"] == pytest.approx(result["rms_mrad"], rel=0.05)
    assert abs(result["budget"]["unexplained"]["share"]) < 0.05
    assert {"gravity", "coupling", "goal hold", "firmware ramp"} <= set(result["budget"])
    assert "&lt;b&gt;run" in page.read_text() and "<b>" not in page.read_text()


def test_a_refused_log_gives_no_profile_and_no_input_is_overwritten(so101, direct_log, tmp_path):
    outcome = so101("fit", direct_log, "--out", tmp_path / "arm.yaml")
    assert outcome.code == 1 and "too short" in outcome.err
    assert not (tmp_path / "arm.yaml").exists()
    for command in ("fit", "replay", "report"):
        assert "overwrite" in so101(command, direct_log, "--out", direct_log).err


def test_a_friction_that_rounds_below_zero_still_gives_a_profile(so101, shared, tmp_path):
    log = shared / "inputs" / "fit_rounds_below_zero.csv"
    assert so101("fit", log, "--out", tmp_path / "arm.yaml").code == 0
    assert load_profile(tmp_path / "arm.yaml").joints.friction.min() >= 0.0


def test_a_real_arm_is_predicted_from_its_goals(so101, shared, tmp_path):
    """A part of the real logs, for time; benchmarks/real_logs.py uses all of them."""
    logs, out = shared / "logs" / "sage", tmp_path / "real.yaml"
    parts = []
    for name, rows in (
        ("chirp_sweep", slice(5000, None)),
        ("prbs_excitation", slice(1, 600)),
        ("friction_gravity", slice(1, 1200)),
    ):
        lines = (logs / "fit" / f"{name}.csv").read_text().splitlines()
        parts.append(tmp_path / f"{name}.csv")
        parts[-1].write_text("\n".join([lines[0], *lines[rows]]))
    result = so101("fit", *parts, "--out", out, "--json").json
    assert list(result["ramps"].values())[:2] == [254, 0]
    assert result["models"]["servo"] != "plain" and result["payload"] == 0.0
    check = logs / "check" / "multisine.csv"
    replayed = so101("replay", check, "--profile", out, "--out", tmp_path / "p.csv", "--json").json
    assert replayed["rms_mrad"] < replayed["goal_rms_mrad"] / 6


def test_probe_measures_the_stiffness_and_restores_the_gains():
    def gains():
        bus = Bus(LockStepPort(arm))
        return [[bus.read(servo, register) for register in RESTORED] for servo in range(1, 7)]

    arm, true = VirtualArm(), default_profile()
    before = gains()
    found = probe(arm, 2, ServoSettings(p=24, d=20), profile=true)
    assert gains() == before and not np.any(arm.truth().torque_on)
    assert found.stiffness == pytest.approx(1.5 * true.joints.stiffness[2], rel=0.12)
    assert 0.02 <= found.up.delay <= 0.05


def test_probe_shows_that_the_integrator_removes_the_sag(so101, tmp_path):
    arguments = ("probe", "elbow_flex", "--i", 0, "--i", 4, "--out", tmp_path / "p.html", "--json")
    plain, integrating = so101(*arguments).json["runs"]
    assert plain["sag_mrad"] > 25.0 > 12.0 > abs(integrating["sag_mrad"])
    assert integrating["stiffness"] is None


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["elbow"], "no joint"),
        (["gripper", "--p", 200], "P from"),
        (["gripper", "--step", "90deg"], "step"),
    ],
)
def test_probe_refuses_before_it_connects(so101, arguments, message):
    assert message in so101("probe", *arguments, "--port", "no-such-port").err
