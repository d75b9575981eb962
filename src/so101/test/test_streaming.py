"""`so101 track --stream` and teleoperation, on the virtual arm."""

import numpy as np
import pytest

from so101.benchmarks.streams import run_stream
from so101.session.opening import open_session
from so101.tasks.leader import sample_of
from so101.tasks.stream import follow_stream, track_as_stream
from so101.tasks.teleop import Teleoperation
from so101.trials.paths import make_path
from so101_controllers.targets.sampled import SampledTarget
from so101_description.robot import ARM, GRIPPER, JOINT_NAMES, named_pose
from so101_description.servo.profile_file import load_profile
from so101_estimation.logs import read_log
from so101_hardware.arm import Arm
from so101_hardware.virtual import LockStepPort, PtyServer, VirtualArm, virtual_leader
from so101_hardware.virtual.mishaps import schedule_fault

READY = named_pose("ready")


def test_at_30_hz_pd_is_eight_times_closer_than_direct(identified):
    path, profile = make_path("policy-like", 7, 3.0), load_profile(identified)
    direct, pd = (run_stream(law, path, 30.0, profile) for law in ("direct", "pd"))
    assert pd.rms_mrad < direct.rms_mrad / 8


def test_at_10_hz_the_torque_steps_are_a_tenth_of_directs(identified):
    path, profile = make_path("point-to-point", 7, 3.0), load_profile(identified)
    direct, pd = (run_stream(law, path, 10.0, profile) for law in ("direct", "pd"))
    assert pd.asked_step < direct.asked_step / 10
    assert pd.rms_mrad < 0.7 * direct.rms_mrad


def test_no_sample_is_seen_before_it_is_due():
    def goals(end):
        path = SampledTarget(np.array([0.0, 0.5, 0.7]), READY + np.outer([0, 0.1, end], np.ones(6)))
        with open_session(LockStepPort(VirtualArm(start=READY))) as session:
            log = track_as_stream(session, path, 10.0).log
            session.arm.release()
        return log.column("goal")

    differs = np.flatnonzero((goals(0.1) != goals(0.2)).any(axis=1))
    assert 60 <= differs[0] <= 64  # the paths part at 0.5 s, and the next sample is due at 0.6


def test_the_command_scores_against_the_whole_path(so101, tmp_path):
    target, record = tmp_path / "ramp.csv", tmp_path / "run.csv"
    target.write_text("time,shoulder_pan\n0,0\n1,0.4\n")
    outcome = so101("track", target, "--stream", 30, "--delay", 0.1, "--record", record, "--json")
    log = read_log(record)
    assert log.column("target")[:, 0] == pytest.approx(0.4 * log.time.clip(0, 1), abs=0.005)
    assert outcome.json["joint_rms_mrad"]["shoulder_pan"] == pytest.approx(40, abs=6)


@pytest.mark.parametrize(
    "options",
    [["--stream", 0], ["--stream", "nan"], ["--stream", 30, "--delay", 5], ["--delay", 0.1]],
)
def test_bad_stream_options_are_refused(so101, options):
    outcome = so101("track", "absent.csv", *options)
    assert outcome.code == 1 and ("stream" in outcome.err or "delay" in outcome.err)


def hand(time):
    return READY + np.array([0.9, 0, 0, 0, 0, 0]) + 0.25 * np.sin(1.5 * time) * np.ones(6)


def test_teleoperation_engages_softly_holds_while_the_leader_is_lost_and_resumes():
    leader_port, told = LockStepPort(virtual_leader(hand)), []
    leader, latest = Arm(leader_port), None
    with open_session(LockStepPort(VirtualArm(start=READY))) as session:
        feed = Teleoperation(lambda: (latest, leader_port.now()), session.arm.limits, told.append)

        def read_leader(estimate, wanted, now):
            nonlocal latest
            leader_port.sleep_until(now)
            if not 2.5 < now < 4.0 and round(now * 100) % 2:
                latest = sample_of(leader)

        session.observers.append(read_leader)
        log = follow_stream(session, feed, duration=5.5).log
        session.arm.release()
    time, position = log.time - log.time[0], log.column("position")
    error = np.abs(position - [hand(t) for t in time])
    assert np.abs(position[10:] - position[:-10])[:, ARM].max() < 0.125  # in 0.1 s
    assert error[(time > 1.8) & (time < 2.5)].max() < 0.02 and error[time > 5.0].max() < 0.02
    assert np.ptp(position[(time > 3.2) & (time < 4.0)], axis=0).max() < 0.01
    assert [text.split()[0] for text in told] == [
        "Moving",
        "Following",
        "The",
        "Moving",
        "Following",
    ]
    assert feed.losses == 1 and leader.state == "off"


def test_a_leader_with_a_silent_servo_gives_no_sample():
    virtual = virtual_leader(hand)
    leader = Arm(LockStepPort(virtual))
    assert 0.0 < sample_of(leader).position[GRIPPER] < 1.0
    schedule_fault(virtual, f"silent:{JOINT_NAMES[2]}")
    leader.port.sleep_until(leader.port.now() + 0.05)
    assert sample_of(leader) is None


@pytest.mark.realtime
def test_the_teleop_command(so101, tmp_path):
    pose = named_pose("rest") + np.array([0.3, 0.3, -0.3, 0.0, 0.2, 0.3])
    virtual, record = virtual_leader(lambda time: pose), tmp_path / "run.csv"
    with PtyServer(virtual) as server:
        options = ["--leader-port", server.path, "--json"]
        assert "one port" in so101("teleop", *options, "--port", server.path).err
        outcome = so101("teleop", *options, "--duration", 2, "--record", record)
        assert not virtual.truth().torque_on.any()
    assert outcome.code == 0, outcome.err
    assert read_log(record).column("position")[-1] == pytest.approx(pose, abs=0.04)
    assert outcome.json["engaged_after_s"] > 0.2
