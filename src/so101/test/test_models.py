"""`--model` reaches every command, and nothing behind one falls back on the SO-101's links."""

import sys

import numpy as np
import pytest
import typer

from so101 import connect
from so101.cli.app import build_app
from so101_description.clearance.checks import link_boxes
from so101_description.model.bodies import bodies_of
from so101_description.model.dynamics import ArmModel
from so101_description.model.urdf import robot_urdf
from so101_description.robot import SO100, SO101
from so101_description.servo.profile_file import load_profile
from so101_estimation.logs import read_log
from so101_hardware.virtual import named_arm

NO_ROBOT = {"robots", "camera board", "camera intrinsics", "pair add"}
PATH = "time,shoulder_pan\n0,0\n1,0.2\n"
POINTS = "time,x,y,z\n0,0.22,0,0.08\n1,0.22,0.02,0.08\n"


@pytest.fixture
def only_so100(monkeypatch, tmp_path):
    def refusing(function):
        def checked(*arguments, **named):
            assert SO100 in (*arguments, *named.values()), "the SO-101's links were asked for"
            return function(*arguments, **named)

        return checked

    build_app()
    for name in ("reports.pick_report", "reports.comparison", "trials.tuning"):
        __import__(f"so101.{name}")
    for name, module in list(sys.modules.items()):
        for function in (robot_urdf, bodies_of, link_boxes) if name.startswith("so101") else ():
            if vars(module).get(function.__name__) is function:
                monkeypatch.setattr(module, function.__name__, refusing(function))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "path.csv").write_text(PATH)
    (tmp_path / "points.csv").write_text(POINTS)


def test_every_command_that_concerns_a_robot_takes_the_model():
    def lacking(command, name):
        for word, inner in getattr(command, "commands", {}).items():
            yield from lacking(inner, f"{name} {word}".strip())
        if not hasattr(command, "commands") and all(
            "--model" not in p.opts for p in command.params
        ):
            yield name

    assert set(lacking(typer.main.get_command(build_app()), "")) <= NO_ROBOT


@pytest.mark.parametrize(
    "words",
    [
        "move 0.22 0.05 0.06 --approach 0 0 -1 --park",
        "track path.csv --controller mppi",
        "track path.csv --controller mimic",
        "track points.csv",
        "ik 0.2 0 0.1",
        "grip",
        "spring --duration 0.5",
        "touch --at 0.2 0",
        "draw --text I --dry-run",
        "export --out arm.xml",
        "tune --profile new.yaml --voltage 7.4 --arms 1 --candidates 1",
        "sim --duration 0.1",
    ],
)
def test_no_command_uses_another_arms_links(so101, only_so100, words):
    done = so101(*words.split(), "--model", "SO-100")
    assert done.code == 0, done.err


def test_a_log_and_a_profile_carry_the_model_on(so101, only_so100, tmp_path):
    measured = so101(
        "identify", "--model", "so100", "--out", "arm.yaml", "--duration", 30, "--json"
    )
    assert measured.json["validation_rms_mrad"] < 6 and load_profile("arm.yaml").payload < 0.03
    assert load_profile("arm.yaml").spec is SO100
    assert so101("track", "path.csv", "--profile", "arm.yaml", "--record", "log.csv").code == 0
    assert read_log("log.csv").model == "so100"
    assert so101("replay", "log.csv", "--out", "predicted.csv").code == 0
    refused = so101("replay", "log.csv", "--out", "predicted.csv", "--model", "so101")
    assert refused.code == 1 and "recorded on the model so100" in refused.err
    refused = so101("move", "ready", "--profile", "arm.yaml", "--model", "so101")
    assert refused.code == 1 and "robot_model: so100" in refused.err


def test_the_true_tool_arrives_only_under_the_right_model(so101, desk):
    point, misses = np.array([0.25, 0.05, 0.08]), {}
    for model in ("so100", "so101"):
        arm = desk.plug("/dev/arm", named_arm("typical", model="so100"))
        assert so101("move", *point, "--port", "/dev/arm", "--yes", "--model", model).code == 0
        misses[model] = np.linalg.norm(arm.truth().tool_position - point)
    assert misses["so100"] < 0.002 and misses["so101"] > 0.005


def test_a_robot_remembers_its_model(so101, desk):
    desk.plug("/dev/arm", named_arm("typical", model="so100"), "A1")
    still = ("--skip", "self-test", "--skip", "identify", "--skip", "move", "--yes")
    assert so101("setup", "old", "--port", "/dev/arm", "--model", "so100", *still).code == 0
    assert so101("robots", "--json").json["robots"][0]["model"] == "so100"
    found = so101("ik", 0.25, 0, 0.1, "--robot", "old", "--json").json
    tool = ArmModel(spec=SO100).tool_position(np.array([*found["joints"].values()]))
    assert tool == pytest.approx([0.25, 0, 0.1], abs=1e-4)
    refused = so101("move", "ready", "--robot", "old", "--model", "so101", "--yes")
    assert refused.code == 1 and "set up as the model so100" in refused.err


def test_a_script_names_the_model():
    with connect(model="so100") as arm:
        state = arm.read()
    assert state.tool_position == pytest.approx(ArmModel(spec=SO100).tool_position(state.position))
    assert (
        np.linalg.norm(state.tool_position - ArmModel(spec=SO101).tool_position(state.position))
        > 0.003
    )


def test_an_unknown_model_is_refused_with_the_choices(so101):
    refused = so101("move", "ready", "--model", "koch")
    assert refused.code and "choose from so101, so100, lekiwi" in refused.err
