"""The environments, under the real Gymnasium."""

import runpy
import sys
import warnings
from pathlib import Path

import numpy as np
import pytest

gymnasium = pytest.importorskip("gymnasium", reason="needs the 'gym' extra")

# ruff: noqa: E402
from gymnasium.utils.env_checker import check_env

import so101.gym  # noqa: F401
from so101.gym.arms import RATE
from so101.gym.env import STRIDE
from so101.trials import lifting
from so101_description.errors import So101Error
from so101_description.robot import is_folded
from so101_description.servo.profile_file import load_profile
from so101_hardware.virtual import PtyServer, named_arm
from so101_hardware.virtual.lifelike import JOINT_RANGES

REACH, LIFT = NAMES = ["so101/Reach-v0", "so101/Lift-v0"]
ACTIONS = np.random.default_rng(0).uniform(-1.0, 1.0, (20, 6)).astype(np.float32)


def episode(env, seed, actions=ACTIONS):
    return np.array([env.reset(seed=seed)[0], *(env.step(action)[0] for action in actions)])


def demonstrate(env, observation, place):
    """The last step's info."""
    owner = lifting.Demonstrator(place)
    for step in range(130):
        position, goal = observation[:6], observation[:6] + observation[12:18]
        observation, _, _, _, info = env.step((owner.lead(step / RATE, position) - goal) / STRIDE)
    return info


@pytest.mark.parametrize("name", NAMES)
def test_gymnasiums_checker_has_nothing_to_say(name):
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        check_env(env := gymnasium.make(name, render_mode="rgb_array").unwrapped)
    red = env.render()[..., 0].astype(int) - env.render()[..., 1] > 90
    assert red.shape == (360, 480) and red.sum() > 30


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("mode", ["sync", "async"])
def test_a_seed_repeats_alone_and_in_a_vector(name, mode):
    alone = gymnasium.make(name)
    context = {"context": "spawn"} if mode == "async" else {}
    many = gymnasium.make_vec(name, 2, mode, context)
    together = episode(many, 5, np.stack([ACTIONS, ACTIONS], axis=1))
    many.close()
    assert all((together[:, index] == episode(alone, 5 + index)).all() for index in range(2))
    assert (together[:, 0] != together[:, 1]).any()


def stiffnesses(**options):
    env = gymnasium.make(REACH, **options).unwrapped
    return np.array([env.reset(seed=s) and env.arm.arm.profile.joints.stiffness for s in range(30)])


def test_the_servos_are_drawn_from_the_real_ranges_or_are_the_profiles(identified):
    (least, most), drawn = JOINT_RANGES["stiffness"], stiffnesses()
    assert least <= drawn.min() < least + 1.0 and most - 1.0 < drawn.max() <= most
    own = load_profile(identified).joints.stiffness
    assert (stiffnesses(profile=identified) == own).all()
    about = stiffnesses(profile=identified, randomize=True) / own
    assert about.mean() == pytest.approx(1.0, abs=0.03) and 0.03 < about.std() < 0.1


@pytest.mark.contact
def test_the_cube_can_be_lifted_and_no_action_rams_the_table():
    env, place = gymnasium.make(LIFT), np.array([0.21, 0.04])
    observation, info = env.reset(seed=0, options={"cube": place})
    assert not info["is_success"] and demonstrate(env, observation, place)["is_success"]
    env.reset(seed=0, options={"cube": (0.3, 0.2)})
    for _ in range(90):
        env.step(np.array([0, 1, 1, 0, 0, 0], np.float32))
    assert np.linalg.norm(env.unwrapped.arm.arm.truth().tool_force) < 6.0


def test_bad_input_is_refused():
    env = gymnasium.make(REACH, disable_env_checker=True)
    env.reset(seed=0)
    for call, cause in [
        (lambda: env.step(np.full(6, np.nan)), "an action is 6 numbers"),
        (lambda: env.step(np.zeros(5)), "an action is 6 numbers"),
        (lambda: env.reset(options={"point": (200, 0, 100)}), "in metres"),
        (lambda: env.reset(options={"cube": (0.2, 0.0)}), "no option 'cube'"),
        (lambda: gymnasium.make(REACH, controller="pd"), "takes no `controller`"),
        (lambda: gymnasium.make(REACH, port="absent", randomize=True), "only a simulated arm"),
        (lambda: gymnasium.make(LIFT, port="absent").reset(), "where the cube lies"),
    ]:
        with pytest.raises(So101Error, match=cause):
            call()


@pytest.mark.realtime
def test_on_a_port_the_same_policy_lifts_the_cube_and_the_arm_parks():
    place = np.array([0.21, 0.04])
    arm = named_arm("typical", world=lifting.world_with(place))
    with PtyServer(arm) as server:
        with gymnasium.make(LIFT, port=server.path) as env:
            observation, _ = env.reset(seed=0, options={"cube": place})
            assert demonstrate(env, observation, place)["is_success"]
            assert lifting.is_lifted(arm.cube_position())
            for _ in range(15):
                env.step(np.eye(6, dtype=np.float32)[5])
            arm.place_cube(lifting.centre_at(np.array([0.4, 0.3])))
        assert is_folded(arm.true_position()) and not arm.truth().torque_on.any()


def test_the_example_learns_to_reach(monkeypatch):
    monkeypatch.setattr(sys, "argv", ["example"])
    names = runpy.run_path(str(Path(__file__).parents[3] / "examples/learn_to_reach.py"))
    assert names["before"] > 0.1 and names["after"] < 0.01
