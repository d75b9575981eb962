"""`so101 bench`, its cases and its report."""

import json
from dataclasses import asdict

import numpy as np
import pytest

from so101.reports.bench import bench_report
from so101.trials import cases, ladder
from so101.trials.paths import FAMILIES, make_path
from so101.trials.trial import Trial
from so101_hardware.setup.calibration import load_calibration
from so101_hardware.virtual import LIFELIKE_NAMES, default_profile


def test_a_quick_run_ranks_and_writes_repeatable_results(so101, tmp_path):
    out = tmp_path / "b.html"
    laws = ("--controller", "lead", "--controller", "pi")
    result = so101("bench", "--quick", *laws, "--jobs", 1, "--out", out, "--json").json
    assert list(result["controllers"]) == ["pi", "lead"] and len(result["runs"]) == 10
    assert json.loads(out.with_suffix(".json").read_text()) == result
    assert f"{result['controllers']['pi']['chatter_mrad']:.2f}" in out.read_text()
    row = result["runs"][-1]
    case = cases.Case(**{name: row[name] for name in cases.Case.__dataclass_fields__})
    assert cases.run_case(case, None)["rms_mrad"] == pytest.approx(row["rms_mrad"], rel=1e-9)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--controller", "magic"], "no controller 'magic'"),
        (["--arm", "rusty"], "no arm 'rusty'"),
        (["--out", "b.json"], "not an HTML file"),
        (["--out", "nowhere/b.html"], "no folder"),
        (["--episodes", "absent"], "does not exist"),
        (["--speed", "0"], "out of range"),
        (["--calibration", "bench.json"], "overwrite bench.json"),
    ],
)
def test_bad_options_are_refused_before_any_run(so101, tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    outcome = so101("bench", *arguments)
    assert outcome.code == 1 and cause in outcome.err and not list(tmp_path.iterdir())


def test_the_paths_are_frozen():
    sums = [make_path(family, 0, 6.0).position.sum() for family in FAMILIES]
    assert sums == pytest.approx([0.406, -297.052, 254.238, 55.421, 522.912], abs=1e-3)


def test_real_episodes_become_paths(shared):
    calibration = load_calibration(str(shared / "calibrations/follower.json"))
    episodes = ladder.read_episodes(shared / "logs/lerobot-v3", calibration, "percent", 0.5)
    assert list(episodes) == [f"episode {number}" for number in range(7)]
    assert np.diff(episodes["episode 0"].time) == pytest.approx(2 / 30, abs=1e-4)


def test_a_swing_is_scored_and_a_creep_is_not():
    time = np.linspace(0.0, 3.0, 3001)

    def swing(angle):
        return Trial(time, None, np.outer(angle, np.ones(6)), None, None).swing_mrad(1.5)

    assert swing(0.01 * time) == pytest.approx(0.0, abs=1e-9)
    assert swing(0.001 * np.sin(2 * np.pi * 4 * time)) == pytest.approx(12.0, rel=0.01)


def test_the_full_report_shows_a_stopped_run_and_never_averages_it_away():
    planned = cases.plan_cases(["pd", "mppi"], LIFELIKE_NAMES, ["episode 0"], 0, 1.0, sweeps=True)
    assert {case.arm for case in planned} == set(LIFELIKE_NAMES)
    scores = dict.fromkeys(["rms_mrad", "max_mrad", "tool_rms_mm", "chatter_mrad", "step_ms"], 2.0)
    scores |= {"swing_mrad": 0.0, "clearance_mm": 9.0, "miss_mm": 0.1}
    rows = [asdict(planned[0]) | {"stopped": "too <hot>"}]
    rows += [asdict(case) | scores for case in planned[1:]]
    summary = ladder.summarise(rows)
    assert summary["mppi"]["rms_mrad"] == pytest.approx(2.0) and list(summary) == ["mppi", "pd"]
    assert summary["pd"]["rms_mrad"] is None and summary["pd"]["stopped"] == 1
    result = {"runs": rows, "controllers": summary, "profile": "", "seed": 0, "machine": ""}
    page = bench_report(result).html()
    assert "too &lt;hot&gt;" in page and page.count("<img") == 2 and "Foresight" in page


def test_each_mistake_is_thirty_percent():
    true = default_profile()
    for mistake in cases.MISTAKES:
        told = cases.mistaken(true, mistake)
        for name in ("stiffness", "damping", "dead_time", "friction"):
            ratio = getattr(told.joints, name) / getattr(true.joints, name)
            assert np.abs(ratio - 1) == pytest.approx(0.3)
