"""Forces as data: in a script's hands and in its logs, against the simulator's truth."""

import numpy as np
import pytest

import so101
from so101.session.saving import recording
from so101.tasks.stream import track_as_stream
from so101.trials.virtual import virtual_session
from so101_controllers.laws.touch.grasp import lever_at
from so101_controllers.targets.sampled import SampledTarget
from so101_description.model.dynamics import ArmModel
from so101_description.robot import ARM, GRIPPER, named_pose
from so101_description.servo.profile_file import load_profile
from so101_estimation.logs import read_log, write_log
from so101_hardware.virtual import Push, named_arm

READY = named_pose("ready")


def test_a_log_has_the_forces_and_reads_back_whole(identified_typical, tmp_path, caplog):
    arm, file = named_arm("warm"), tmp_path / "run.csv"
    rows = np.tile(READY, (4, 1))
    rows[1:, GRIPPER] = 0.09
    rows[:, ARM] += np.outer(
        range(4), [0.2, 0.08, -0.08, 0.08, 0.0]
    )  # in motion, friction is known
    with virtual_session(arm, load_profile(identified_typical), controller="direct") as session:
        session.watchdog = None
        session.move_to(READY, record=False)
        arm.block("gripper", lower=0.13)
        arm.add(Push((0.0, 0.0, 3.0), start=2.0))
        with recording(session, file):
            track_as_stream(session, SampledTarget(np.arange(4.0), rows), 30.0)
        truth = arm.truth()
    log = read_log(file)
    assert not caplog.text
    push = np.array([log.forces[f"tool_force_{axis}"] for axis in "xyz"])
    assert push[:, 50:100].mean(axis=1) == pytest.approx(0.0, abs=0.7)
    assert push[:, -50:].mean(axis=1) == pytest.approx([0.0, 0.0, 3.0], abs=0.7)
    squeeze = truth.external_torque[GRIPPER] / lever_at(0.13)
    assert log.forces["grip_force"][0] < 1.5 and squeeze > 5.0
    assert log.forces["grip_force"][-1] == pytest.approx(squeeze, rel=0.35)
    carried = ArmModel().gravity(truth.position) - truth.external_torque
    assert log.column("torque")[-1] == pytest.approx(carried, abs=0.2)
    assert (log.column("temperature_c") == 60.0).all()

    write_log(tmp_path / "cut.csv", log.rows(slice(100, 200)))
    again = read_log(tmp_path / "cut.csv")
    assert all((again.forces[name] == log.forces[name][100:200]).all() for name in log.forces)


def test_a_script_reads_the_forces():
    with so101.connect() as arm:
        assert not arm.forces().torque.any() and arm.forces().temperature_c.min() == 25.0
        arm.move("ready")
        assert arm.forces().torque == pytest.approx(ArmModel().gravity(READY), abs=0.2)
        arm.grip(6.0, virtual_object=0.02)
        assert arm.forces().grip_force == pytest.approx(6.0, abs=3.5)
        arm.open(0.04)
        assert arm.forces().grip_force < 1.5
        arm.close(park=False)


def test_an_owners_remarks_under_one_of_those_names_are_still_left_out(tmp_path):
    (tmp_path / "own.csv").write_text("time,gripper.goal,grip_force\n0,0,soft\n1,0.1,hard\n")
    assert not read_log(tmp_path / "own.csv").forces
