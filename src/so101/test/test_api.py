"""`import so101` on the virtual arm in lock-step, and the examples, which use it."""

import multiprocessing
import os
import pickle
import re
import runpy
import signal
import subprocess
import sys
import threading
from collections import OrderedDict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import so101
from so101.api.messages import pickle_plainly
from so101_description.clearance.scene import Box
from so101_hardware.virtual import named_build

EXAMPLES = Path(__file__).resolve().parents[3] / "examples"
DOWN = (0, 0, -1)


class Point(NamedTuple):
    x: float
    y: float
    z: float


class Pose(StrEnum):
    READY = "ready"


@dataclass(frozen=True)
class Stiff(so101.ServoSettings):
    note: str = "mine"


@pytest.fixture(scope="module")
def connected():
    """One arm over a table for most tests, as each connection takes seconds."""
    world = so101.World(
        table_height=0.0, obstacles=(Box("wall", (0.2, 0.2, 0.2), (0.3, 0.02, 0.4)),)
    )
    with ThreadPoolExecutor(1) as thread:  # which is gone while the arm is used
        arm = thread.submit(so101.connect, world=world).result()
    with arm:
        yield arm


@pytest.fixture
def arm(connected):
    connected.reset()
    connected.move("ready", speed=2)
    return connected


@pytest.fixture
def example(monkeypatch, capsys):
    """Run an example, and return the numbers that it prints."""

    def run(name):
        monkeypatch.setattr(sys, "argv", [name])
        runpy.run_path(str(EXAMPLES / name), run_name="__main__")
        return [float(word) for word in re.findall(r"-?\d+\.\d+", capsys.readouterr().out)]

    return run


def test_the_whole_front_in_one_script(capfd):
    # fmt: off
    import so101
    with so101.connect() as arm:
        arm.move("ready")
        motion = arm.move_tool((0.25, 0.1, 0.12), speed=0.2, wait=False)
        arm.sleep(0.3)
        arm.stop()                                  # at once, from any thread
        arm.move_tool((0.22, 0.0, 0.1), approach=(0, 0, -1))
        contact = arm.touch((0, 0, -1), distance=0.02)   # None if nothing is there
        with arm.using("impedance", stiffness_x=100):
            arm.sleep(0.3)
        arm.open(0.04)                              # metres between the fingers
        held = arm.grip(2.0).holding                # newtons
        arm.reset()                                 # clears a fault, after a look
        profile = arm.identify(seconds=40)
    # fmt: on
    with pytest.raises(so101.CancelledError):
        motion.wait()
    assert contact is None and held is False
    both = profile.joints, named_build("typical").profile.joints
    lags = [np.median(one.damping / one.stiffness / (1.0 - one.load_friction)) for one in both]
    assert lags[0] == pytest.approx(lags[1], rel=0.1)
    assert arm.virtual and profile.virtual and capfd.readouterr().err.count("the virtual arm") == 1


def test_the_example_that_moves_and_reads(example):
    assert example("move_and_read.py") == pytest.approx([0.22, 0.05, 0.04], abs=0.002)


def test_the_example_that_tracks(example):
    direct, _, pd, _ = example("track_a_path.py")
    assert pd < direct / 10


def test_the_example_that_streams(example):
    singles, chunks = example("stream_targets.py")
    assert chunks < 3.0 and singles < 5.0


def test_the_example_that_draws(example):
    assert example("draw_a_circle.py")[0] < 1.5


def test_importing_is_cheap_and_every_name_is_there():
    heavy = "import so101, sys; m = sys.modules; print('numpy' in m, so101.Robot and 'numba' in m)"
    assert (
        subprocess.check_output([sys.executable, "-c", heavy], text=True).split() == ["False"] * 2
    )
    assert all(getattr(so101, name) for name in so101.__all__) and "connect" in dir(so101)
    assert Path(so101.__file__).with_name("py.typed").exists()


def test_a_second_arm_is_its_own_and_bad_calls_leave_its_torque_off(arm):
    ones, before = np.ones(6), arm.read()
    with so101.connect(gains={"stiffness": 1.0}) as other:
        for call, cause in [
            (lambda: other.move("redy"), "ready"),
            (lambda: other.move({"elbow": 0.1}), "elbow_flex"),
            (lambda: other.move([0.0] * 4), "6 angles"),
            (lambda: other.move("ready", speed=40), "speed"),
            (lambda: other.move("ready", speed="fast"), "wrong type"),
            (lambda: other.move("ready", sped=2), "sped"),
            (lambda: other.move("ready", relative=True), "relative"),
            (lambda: other.move(lambda: "ready"), "cannot take"),
            (lambda: other.move_tool((2.0, 0.0, 0.0), wait=False), "reach"),
            (lambda: other.move_tool((0.22, 0.0, 0.1), DOWN, tolerance=0), "wrist_flex"),
            (lambda: other.move_tool((0.22, 0.0, 0.14), DOWN), "wrist_flex"),
            (lambda: other.track("absent.csv"), "absent.csv"),
            (lambda: other.track(([0.0, 0.0], [ones, ones])), "times"),
            (lambda: other.track_tool([(0.2, 0, 0.1), (0.6, 0, 0.1)]), "cannot go on"),
            (lambda: other.track_tool([(0.2, 0, 0.05), (0.2, 0, -0.03)], DOWN), "table"),
            (lambda: other.track_tool([(200, 0, 100), (220, 0, 100)]), "metres"),
            (lambda: other.stream(45 * ones), "degrees"),
            (lambda: other.stream(np.nan * ones), "NaN"),
            (lambda: other.stream_chunk([0 * ones], rate=0), "rows a second"),
            (lambda: other.stream_chunk([ones, np.nan * ones], rate=30), "NaN"),
            (lambda: other.sleep(-1), "sleep"),
            (lambda: other.using("pd", stifness=1).__enter__(), "no gain"),
            (lambda: other.press(30), "the force"),
            (lambda: other.spring(law="pd"), "no spring"),
            (lambda: other.learn_path(([0, 1], [0 * ones] * 2), repeats=0), "repeat"),
            (lambda: other.pick_and_place((0.2, 0, 0), (0.2, 0.1, 0), size=25), "edge"),
            (lambda: other.teleop("no-such-port"), "the leader"),
            (lambda: other.grip(50), "cannot keep up"),
            (lambda: other.guide(record="/absent/folder/log.csv"), "absent"),
            (lambda: other.identify(seconds=1), "seconds"),
        ]:
            with pytest.raises(so101.So101Error, match=cause):
                call()
        other.sleep(0.1)
        assert other.read().status == "off" and "(virtual): off" in repr(other)
        other.stream({"shoulder_pan": 0.2})
        assert other.move({"gripper": 0.3}).position[[0, 5]] == pytest.approx([0.2, 0.3], abs=0.01)
        assert arm.read().time == before.time
    assert "closed" in repr(other) and not other.is_open


@pytest.mark.posix("signals to another process")
def test_sigint_to_the_loop_parks_its_arm():
    with so101.connect() as other:
        other.move("ready")
        os.kill(other._caller.link.process.pid, signal.SIGINT)
        with pytest.raises(so101.StoppedError, match=r"Ctrl-C\. Torque is off"):
            other.sleep(60.0)
    assert "closed" in repr(other) and not other.is_open


def test_relative_moves_add_up_and_keep_the_fingers_tilt(arm):
    start = arm.move_tool(Point(0.22, 0.0, 0.08), approach=DOWN)
    for _ in range(3):
        end = arm.move_tool((0.0, -0.01, -0.01), relative=True, line=True)
    assert end.tool_position == pytest.approx([0.22, -0.03, 0.05], abs=0.0015)
    assert end.position[1:4].sum() == pytest.approx(start.position[1:4].sum(), abs=0.01)
    turned = arm.move({"shoulder_pan": 0.2}, relative=True)
    assert turned.target - end.target == pytest.approx([0.2, 0, 0, 0, 0, 0], abs=1e-6)


def test_at_the_wrists_limit_the_fingers_tilt_a_little_and_the_position_is_met(arm):
    state = arm.move_tool((0.22, 0.0, 0.1), approach=DOWN)
    assert state.tool_position == pytest.approx([0.22, 0.0, 0.1], abs=0.001)
    assert 0.02 < np.pi / 2 - state.target[1:4].sum() < 0.1 and abs(state.position[4]) < 0.1


def test_a_motion_advances_only_while_the_script_waits(arm):
    times, rows = arm.plan({"shoulder_pan": 0.5}, speed=0.25)
    first = arm.move({"shoulder_pan": 0.5}, speed=0.25, wait=False)
    second = arm.move({"shoulder_pan": 0.0}, wait=False)
    began = arm.read().time
    with pytest.raises(TimeoutError):
        first.wait(timeout=1.0)
    state = arm.read()
    assert state.time - began == pytest.approx(1.0, abs=0.006) and arm.read().time == state.time
    assert state.position[0] == pytest.approx(np.interp(1.0, times, rows[:, 0]), abs=0.01)
    assert first.wait().position[0] == pytest.approx(0.5, abs=0.005) and not second.done
    first.cancel()  # it is done, so this stops nothing
    assert second.wait().position[0] == pytest.approx(0.0, abs=0.005)


def test_cancelling_a_queued_motion_spares_the_one_before_it(arm):
    motions = [arm.move({"shoulder_pan": pan}, wait=False) for pan in (0.3, 0.0, -0.3)]
    motions[1].cancel()
    arm.sleep(3.0)
    assert arm.read().position[0] == motions[0].wait().position[0] == pytest.approx(0.3, abs=0.005)
    for motion in motions[1:]:
        with pytest.raises(so101.CancelledError):
            motion.wait()


def test_a_failure_that_nobody_waits_for_is_raised_once_and_cancels_the_rest(arm):
    arm.move({"shoulder_pan": 0.1}, wait=False)
    arm.move_tool((2.0, 0.0, 0.0), wait=False)
    last = arm.move({"shoulder_pan": -0.5}, wait=False)
    with pytest.raises(so101.PlanningError, match="reach"):
        arm.sleep(3.0)
    with pytest.raises(so101.CancelledError, match="earlier motion"):
        last.wait()
    assert arm.read().position[0] == pytest.approx(0.1, abs=0.005)


def test_one_thread_reads_and_stops_while_another_moves(arm):
    with ThreadPoolExecutor(1) as thread:
        move = thread.submit(arm.move, {"shoulder_pan": -1.5}, 0.02)
        while arm.read().position[0] > -0.02:
            pass
        assert not move.done()
        arm.stop()
        assert isinstance(move.exception(), so101.CancelledError)
    stopped = arm.read()
    arm.sleep(1.0)
    assert stopped.status == "holding" and stopped.position[0] > -1.0
    assert arm.read().position == pytest.approx(stopped.position, abs=0.01)


def test_a_stop_cuts_off_a_chunk_and_another_threads_stream(arm):
    here = arm.read().target
    arm.stream_chunk(np.linspace(here, here - [1, 0, 0, 0, 0, 0], 60), rate=30)
    arm.sleep(0.5)
    stopper = threading.Thread(target=arm.stop)
    stopper.start(), stopper.join()
    with pytest.raises(so101.CancelledError):
        arm.stream(here)
    arm.sleep(2.0)
    assert -0.3 < arm.read().position[0] < -0.1


def test_an_error_in_a_block_stops_the_motion_and_restores_the_law(arm):
    with pytest.raises(ZeroDivisionError), arm.using("direct"):
        motion = arm.move({"shoulder_pan": -1.0}, speed=0.3, wait=False)
        arm.sleep(0.5)
        raise ZeroDivisionError
    assert motion.done and arm.read().position[0] > -0.2
    state = arm.move("ready")
    assert state.position == pytest.approx(state.target, abs=0.008)  # `direct` sags by 0.04


def test_a_collision_is_a_fault_until_reset(arm):
    arm.move({"shoulder_pan": -1.3}, wait=False)  # into the wall, which the planner cannot know
    with pytest.raises(so101.CollisionError, match="reset"):
        arm.sleep(4.0)
    assert arm.read().status == "fault"
    for call in (lambda: arm.move("ready"), lambda: arm.stream({"gripper": 0.5}), arm.park):
        with pytest.raises(so101.FaultError):
            call()
    arm.reset()
    assert arm.move("ready").position[0] == pytest.approx(0.0, abs=0.01)


def test_guide_gives_its_recording_when_it_is_stopped(arm, tmp_path):
    showing = arm.guide(record=tmp_path / "shown.csv", wait=False)
    arm.sleep(8.0)
    showing.cancel()
    shown = showing.wait()
    saved = so101.read_log(tmp_path / "shown.csv")
    assert shown.range_rad > 0.05 and len(saved) == len(shown.log) and saved.virtual
    assert arm.track(shown.log).rms_mrad < 3.0


def test_a_block_is_recorded_and_a_parked_arm_moves_again(arm, tmp_path):
    with arm.recording(tmp_path / "run.csv"):
        arm.move({"shoulder_pan": 0.3})
        arm.sleep(1.0)
    log = so101.read_log(tmp_path / "run.csv")
    assert np.diff(log.time).max() < 0.03 and log.duration > 2.0
    assert log.column("position")[[0, -1], 0] == pytest.approx([0.0, 0.3], abs=0.005)
    arm.park()
    assert arm.read().status == "off"
    assert arm.find_table((0.2, 0.0)).table_height == pytest.approx(0.0, abs=0.002)


@pytest.mark.posix("fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_leaves_the_arm_alone(arm):
    def child():
        with pytest.raises(so101.So101Error, match="belongs"):
            arm.read()
        with arm:
            signal.signal(signal.SIGINT, lambda *_: None)
            signal.raise_signal(signal.SIGINT)

    motion = arm.move({"shoulder_pan": 0.3}, wait=False)
    worker = multiprocessing.get_context("fork").Process(target=child)
    worker.start(), worker.join()
    assert worker.exitcode == 0 and motion.wait().status == "active"


PLAIN = st.recursive(
    st.integers() | st.floats(allow_nan=False) | st.text(max_size=3) | st.none(),
    lambda inner: st.tuples(inner, inner, inner) | st.dictionaries(st.text(max_size=3), inner),
    max_leaves=8,
)


@settings(max_examples=20)
@given(PLAIN)
def test_a_scripts_own_classes_arrive_as_plain_data(value):
    def dressed(plain):
        if isinstance(plain, tuple):
            return Point(*map(dressed, plain))
        if isinstance(plain, dict):
            return OrderedDict((dressed(key), dressed(one)) for key, one in plain.items())
        return None if plain is None else type("Mine", (type(plain),), {})(plain)

    message = pickle_plainly(dressed(value))
    assert pickle.loads(message) == value and b"Point" not in message and b"Mine" not in message


def test_enums_generators_and_subclasses_of_ours_arrive_too():
    given = (
        Pose.READY,
        (n for n in range(2)),
        Stiff(p=20),
        np.ones(2).view(type("A", (np.ndarray,), {})),
    )
    name, numbers, gains, array = pickle.loads(pickle_plainly(given))
    assert (type(name), name, numbers) == (str, "ready", (0, 1))
    assert gains == so101.ServoSettings(p=20) and array.tolist() == [1.0, 1.0]


def test_a_recording_never_replaces_the_path_that_is_tracked(tmp_path):
    with so101.connect() as arm:
        take = tmp_path / "take.csv"
        with arm.recording(take):
            arm.move({"gripper": 0.2})
        before = take.read_bytes()
        with pytest.raises(so101.So101Error, match="also uses"):
            arm.track(take, record=take)
        with arm.recording(take), pytest.raises(so101.So101Error, match="also uses"):
            arm.track(take)
    assert take.read_bytes() == before


def test_a_relative_line_with_the_wrist_rolled_arrives():
    with so101.connect() as arm:
        arm.move_tool((0.3, 0.0, 0.19), (1, 0, 0))
        start = arm.move({"wrist_roll": -np.pi / 2}).tool_position
        end = arm.move_tool((-0.06, 0.003, 0.0), relative=True, line=True).tool_position
    assert end - start == pytest.approx([-0.06, 0.003, 0.0], abs=0.002)
