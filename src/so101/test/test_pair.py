"""Two arms that plan around each other: in lock-step, as remembered robots, and from a script."""

import math
import runpy
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
import pytest

from so101 import FaultError, PlanningError, So101Error, connect_pair
from so101.session.opening import open_session
from so101.tasks.move import move, plan_move
from so101.tasks.track import read_target
from so101.trials.browsing import served_arm
from so101_description.pair.seat import Seat
from so101_description.robot import JOINT_NAMES, is_folded, named_pose
from so101_hardware.setup.calibration import default_calibration
from so101_hardware.setup.pairs import load_pair
from so101_hardware.virtual import named_arm, virtual_leader
from so101_hardware.virtual.pair import SharedClockPort, virtual_pair

FACING = (0.55, 0.0, 0.0, math.pi)
ACROSS, PAN = np.array([0.0, 0.1, -0.1, 0.2, 0.0, 0.0]), np.eye(6)[0]
STILL = ("--skip", "self-test", "--skip", "identify", "--skip", "move", "--yes")


@contextmanager
def two_sessions(folder, models=("so101", "so101")):
    virtual = virtual_pair(FACING, None, *({"model": model} for model in models))
    with ExitStack() as stack:
        sessions = []
        for side, arm in enumerate(virtual):
            seat = Seat(side, FACING, str(folder / "board"), models[1 - side])
            opening = open_session(SharedClockPort(arm), model=models[side], seat=seat)
            sessions.append(stack.enter_context(opening))
        yield virtual, sessions


def recording(folder, left, right):
    """Each arm goes straight from the first of its two poses to the second, in 2 s."""
    names = [f"{side}_{joint}" for side in ("left", "right") for joint in JOINT_NAMES]
    share = (1 - np.cos(np.linspace(0, np.pi, 41)))[:, None] / 2
    rows = [np.linspace(0, 2, 41), *(a + share * (b - a) for a, b in (left, right))]
    np.savetxt(
        folder / "both.csv",
        np.column_stack(rows),
        delimiter=",",
        header=",".join(["time", *names]),
        comments="",
    )
    return folder / "both.csv"


@pytest.mark.parametrize("models", [("so101", "so101"), ("so100", "so101")])
def test_a_move_and_a_park_go_round_the_other_arm(tmp_path, models):
    with two_sessions(tmp_path, models) as (virtual, (left, right)):
        touches = []
        left.observers.append(lambda *_: touches.extend(virtual[0].truth().contacts))
        move(left, ACROSS + PAN, 2.0)
        move(right, ACROSS, 2.0)
        with pytest.raises(PlanningError, match="the right arm"):
            plan_move(left, ACROSS)
        with pytest.raises(So101Error, match=r"the right arm.*move that arm away"):
            read_target(left, ([0.0, 2.0], [ACROSS + PAN, ACROSS - PAN]))
        arrival = move(left, ACROSS - PAN, 2.0)
        assert np.ptp(arrival.plan.path[:, 1:], axis=0).max() > 0.2 and arrival.error < 0.003
        assert not touches
    assert all(is_folded(arm.true_position()) for arm in virtual)


def test_a_move_keeps_clear_of_where_the_other_is_going(tmp_path):
    with two_sessions(tmp_path) as (_, (left, right)):
        plan_move(left, ACROSS)
        refusals = []

        def ask(*_):
            if not refusals:
                with pytest.raises(PlanningError, match="the right arm's way") as refusal:
                    plan_move(left, ACROSS)
                refusals.append(refusal)

        right.observers.append(ask)
        move(right, ACROSS, 2.0)
        assert refusals


def test_remembered_robots_know_their_pair_in_every_command(so101, desk, tmp_path):
    for name in ("a", "b", "c"):
        desk.plug(f"/dev/{name}", named_arm("typical"), name)
        assert so101("setup", name, "--port", f"/dev/{name}", *STILL).code == 0
    for words, cause in [
        (("--right", "a", "--offset", 0.5, 0, 0, 0), "both arms"),
        (("--right", "z", "--offset", 0.5, 0, 0, 0), "no robot is named 'z'"),
        (("--right", "b", "--offset", 550, 0, 0, 0), "in metres"),
        (("--right", "b", "--offset", 0.5, 0, 0, 180), "write degrees as"),
    ]:
        assert cause in so101("pair", "add", "desk", "--left", "a", *words).err
    offset = ("--offset", 0.55, 0, 0, "180deg")
    assert so101("pair", "add", "desk", "--left", "a", "--right", "b", *offset).code == 0
    assert (
        "in the pair desk"
        in so101("pair", "add", "more", "--left", "c", "--right", "b", *offset).err
    )
    assert so101("robots", "--json").json["pairs"][0]["robots"] == ["a", "b"]

    assert so101("move", *ACROSS, "--robot", "b", "--yes").code == 0
    refused = so101("move", *ACROSS, "--robot", "a", "--yes")
    assert refused.code == 1 and "the right arm" in refused.err
    assert so101("move", *ACROSS, "--robot", "a", "--virtual").code == 0
    assert so101("release", "--park", "--robot", "b", "--yes").code == 0
    assert so101("move", *ACROSS, "--robot", "a", "--yes").code == 0

    load_pair("desk").file.write_text("damaged")
    assert "is damaged" in so101("move", "ready", "--robot", "a", "--yes").err
    assert so101("release", "--robot", "a", "--yes").code == 0


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"left": {"port": "a"}}, "a port for each arm"),
        ({"left": {"port": "a"}, "right": {"port": "a"}}, "one port"),
        ({"left": {"port": "a"}, "right": {"port": "b"}}, "give the `offset`"),
        ({"offset": (0.0, 0.0, 0.0, 0.0)}, "0 m apart"),
        ({"pair": "nobody"}, "no pair is named"),
    ],
)
def test_a_pair_that_cannot_be_is_refused(options, cause):
    with pytest.raises(So101Error, match=cause):
        connect_pair(**options)


@pytest.mark.realtime
def test_a_script_tracks_in_step_teleoperates_and_shares_a_fault(tmp_path):
    ready = named_pose("ready")
    with connect_pair(offset=FACING, rate=50) as pair:
        clash = recording(tmp_path, (ACROSS + PAN, ACROSS), (ACROSS + PAN, ACROSS))
        with pytest.raises(So101Error, match="s into the path, the left arm's"):
            pair.track(clash)
        assert not any(arm.truth().torque_on.any() for arm in pair.simulated)

        pair.right.move(ready + PAN, 3.0)  # so that the left one comes to its start seconds later
        poses, (left, right) = [], pair.simulated

        def note():
            poses.append([left.true_position()[0], right.true_position()[0]])
            left.at(left.time + 0.02, note)

        left.at(left.time, note)
        runs = pair.track(recording(tmp_path, *[(ready + PAN, ready + 1.6 * PAN)] * 2))
        under_way = np.array([pans for pans in poses if min(pans) > 1.1])
        assert max(run.rms_mrad for run in runs) < 15 and np.ptp(under_way, axis=1).max() < 0.04

        ends = [ready + 1.2 * PAN, ready + 1.4 * PAN]
        one, other = (virtual_leader(lambda _, end=end: end, default_calibration()) for end in ends)
        with served_arm(one) as first, served_arm(other) as second:
            pair.teleop(first.path, second.path, 2.0)
        for arm, end in zip(pair.simulated, ends, strict=True):
            assert arm.true_position()[:5] == pytest.approx(end[:5], abs=0.03)

        right.trip_overload("wrist_flex")
        with pytest.raises(FaultError, match="the right arm has stopped, because wrist_flex"):
            pair.left.sleep(10.0)
        with pytest.raises(FaultError):
            pair.right.sleep(10.0)
        pair.close(park=False)


@pytest.mark.realtime
def test_the_example_hands_the_cube_over():
    assert runpy.run_path(str(Path(__file__).parents[3] / "examples/hand_over.py"))["miss"] < 0.01


@pytest.mark.realtime
def test_the_command_tracks_a_bimanual_dataset(so101, shared):
    dataset = shared / "inputs/bimanual_dataset"
    done = so101("pair", "track", dataset, "--episode", 0, "--units", "deg", "--rate", 50, "--json")
    assert max(done.json[side]["rms_mrad"] for side in ("left", "right")) < 15
