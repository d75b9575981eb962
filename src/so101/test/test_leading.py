"""Teleoperation between two virtual arms: how closely it follows, and what the hand feels."""

import numpy as np
import pytest

from so101.benchmarks.teleoperation import on_episode, on_wall
from so101.trials.ladder import read_episodes
from so101.trials.leading import lead, lifelike_leader
from so101_controllers.laws.touch.stability import WORKING_POSE
from so101_controllers.targets.sampled import SampledTarget
from so101_description.errors import So101Error
from so101_description.model.dynamics import ArmModel
from so101_description.robot import ARM, GRIPPER, named_pose
from so101_description.servo.profile import LEADER_GEARS
from so101_description.servo.profile_file import load_profile
from so101_hardware.setup.calibration import load_calibration
from so101_hardware.virtual import PtyServer, Twist, named_arm

OUTSTRETCHED = np.array([0.0, 0.3, -0.3, 0.2, 0.0, 0.5])


def held_until(leader, seconds):
    """Keep every joint where it is, as a hand does while the program starts."""
    for joint, angle in enumerate(leader.true_position()):
        leader.block(joint, angle - 1e-4, angle + 1e-4)
        leader.at(seconds, lambda joint=joint: leader.block(joint))
    return leader


def test_a_real_episode_is_followed_eight_times_closer(shared, identified_typical):
    ranges = load_calibration(shared / "calibrations/follower.json")
    whole = read_episodes(shared / "logs/lerobot-v3", ranges, None, 0.5)["episode 0"]
    episode = SampledTarget(whole.time[:120], whole.position[:120])
    *_, ratio, direct, at_30_hz, chatter = map(
        float, on_episode(load_profile(identified_typical), ranges, episode)
    )
    assert ratio > 8.0 and chatter < direct and chatter < 1.15 * at_30_hz


def test_nothing_is_written_to_a_leader_unless_it_is_to_float():
    leader = lifelike_leader(WORKING_POSE)
    assert not leader.trace
    lead(leader, named_arm("typical", start=WORKING_POSE), 0.3)
    assert leader.trace and not leader.writes()


@pytest.mark.parametrize("gears", [LEADER_GEARS, 1.0], ids=["as sold", "a follower's"])
def test_a_floating_leader_stays_where_a_limp_one_falls_and_sinks_gently_at_the_end(gears):
    def sunk(pose):
        return (ArmModel().tool_position(OUTSTRETCHED) - ArmModel().tool_position(pose))[2]

    limp = lifelike_leader(OUTSTRETCHED, gears)
    limp.advance(1.0)
    leader, speeds = held_until(lifelike_leader(OUTSTRETCHED, gears), 0.6), []
    leader.add(lambda plant, time: speeds.append(np.abs(plant.data.qvel).max() * (time > 1.0)))
    led = lead(leader, named_arm("typical", start=OUTSTRETCHED), 2.0, floating=True)
    assert sunk(limp.true_position()) > 0.1 and abs(sunk(led.leader[-1])) < 0.01
    assert max(speeds) < 1.5 and not leader.truth().torque_on.any()


@pytest.mark.contact
@pytest.mark.parametrize("case", [(True, True, 2000.0, 7), (False, False, 150.0, 8)])
def test_feedback_is_felt_bounded_and_still_against_a_rigid_table(identified_typical, case):
    peak, pressing, felt, *swings, rise = on_wall(load_profile(identified_typical), case)
    assert 2.0 < pressing <= peak < 11.0 and 2.0 < felt < 8.0  # [N]
    assert max(swings) < 10.0 and rise < 50.0  # [mrad], and [mm]: it was 26 too low


def test_a_weight_on_the_follower_does_not_run_away_with_a_released_leader(identified_typical):
    leader = held_until(lifelike_leader(WORKING_POSE), 0.6)
    follower = named_arm("typical", start=WORKING_POSE)
    follower.at(1.5, lambda: follower.set_payload(0.3))
    led = lead(leader, follower, 4.0, load_profile(identified_typical), feedback=1.0)
    assert np.abs(led.leader[-1] - WORKING_POSE)[ARM].max() < 0.03


def test_the_trigger_pushes_back_when_the_jaw_grips():
    """A finger pulls it with a steady torque, and the follower's jaw meets something at 0.3 rad."""
    start, ends = np.append(WORKING_POSE[ARM], 0.6), []
    for feedback in (0.0, 1.0):
        leader = held_until(lifelike_leader(start), 0.6)
        leader.add(Twist([0, 0, 0, 0, 0, -0.12], start=1.0))
        follower = named_arm("typical", start=start)
        follower.block("gripper", lower=0.3)
        led = lead(leader, follower, 4.0, floating=True, feedback=feedback)
        ends.append(led.leader[-1, GRIPPER])
    assert ends[0] < 0.0 and 0.1 < ends[1] < 0.3


@pytest.mark.parametrize(
    ("mishap", "cause"),
    [
        (lambda arm: arm.set_temperature(68.0, "wrist_roll"), "wrist_roll is at 68"),
        (lambda arm: arm.silence("elbow_flex"), "elbow_flex stopped answering"),
        (lambda arm: arm.unplug(), "is gone"),
    ],
)
def test_a_leader_in_trouble_ends_the_work_and_is_not_dropped(mishap, cause, capsys):
    leader = held_until(lifelike_leader(WORKING_POSE), 0.6)
    leader.at(1.0, lambda: mishap(leader))
    with pytest.raises(So101Error, match=f"the leader has stopped floating.*{cause}"):
        lead(leader, named_arm("typical", start=WORKING_POSE), 3.5, floating=True)
    leader.advance(leader.time + 1.0)
    assert leader.true_position() == pytest.approx(WORKING_POSE, abs=0.05)
    assert "so101 release" in capsys.readouterr().err


@pytest.mark.realtime
def test_the_command_floats_the_leader_and_refuses_bad_options(so101, identified):
    leader, powered = lifelike_leader(named_pose("rest")), []
    with PtyServer(leader) as server:
        teleop = ["teleop", "--leader-port", server.path, "--duration", 1.5]
        for bad in (["--feedback", 1.5], ["--feedback", "nan"], ["--leader-profile", identified]):
            assert so101(*teleop, *bad).code == 1
        assert not leader.eeprom_writes and not leader.truth().torque_on.any()
        leader.add(lambda plant, time: powered.append(plant.motors["duty"].any()))
        outcome = so101(*teleop, "--feedback", 0.5)
        assert outcome.code == 0, outcome.err
        assert any(powered) and not leader.truth().torque_on.any()
