"""The Python API, and the examples, which use it."""

import os
import re
import runpy
import signal
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from so101.api import So101Error, StoppedError, connect
from so101_description.robot import is_folded
from so101_hardware.virtual import PtyServer, VirtualArm

EXAMPLES = Path(__file__).resolve().parents[3] / "examples"


@pytest.fixture
def example(monkeypatch, capsys):
    """Run an example, and return the numbers that it prints."""

    def run(name):
        monkeypatch.setattr(sys, "argv", [name])
        runpy.run_path(str(EXAMPLES / name), run_name="__main__")
        return [float(word) for word in re.findall(r"-?\d+\.\d+", capsys.readouterr().out)]

    return run


def test_the_example_that_moves_and_reads(example):
    assert example("move_and_read.py") == pytest.approx([0.22, 0.05, 0.04], abs=0.002)


def test_the_example_that_tracks(example):
    direct, _, pd, _ = example("track_a_path.py")
    assert pd < direct / 10


def test_the_example_that_streams(example):
    singles, chunks = example("stream_targets.py")
    assert chunks < 3.0 and singles < 5.0


def test_bad_calls_leave_the_torque_off_and_ctrl_c_parks():
    ones = np.ones(6)
    with connect() as arm:
        for call, cause in [
            (lambda: arm.move("redy"), "ready"),
            (lambda: arm.move({"elbow": 0.1}), "elbow_flex"),
            (lambda: arm.move([0.0] * 4), "6 angles"),
            (lambda: arm.move("ready", speed=40), "speed"),
            (lambda: arm.move_tool((2.0, 0.0, 0.0)), "reach"),
            (lambda: arm.track("absent.csv"), "absent.csv"),
            (lambda: arm.track(([0.0, 0.0], [ones, ones])), "times"),
            (lambda: arm.stream(45 * ones), "degrees"),
            (lambda: arm.stream(np.nan * ones), "NaN"),
            (lambda: arm.stream_chunk([ones], rate=0), "rows a second"),
            (lambda: arm.stream_chunk([ones, np.nan * ones], rate=30), "NaN"),
            (lambda: arm.sleep(-1), "sleep"),
        ]:
            with pytest.raises(So101Error, match=cause):
                call()
        arm.sleep(0.1)
        assert arm.read().status == "off"
        arm.stream({"shoulder_pan": 0.2})
        assert arm.move({"gripper": 0.3}).position[[0, 5]] == pytest.approx([0.2, 0.3], abs=0.01)

        os.kill(arm._process.pid, signal.SIGINT)
        with pytest.raises(StoppedError, match=r"Ctrl-C\. Torque is off"):
            arm.sleep(60.0)


@pytest.mark.realtime
def test_the_loop_runs_while_the_script_is_busy_and_holds_when_it_crashes():
    virtual = VirtualArm(start="ready")
    with PtyServer(virtual) as server:
        with pytest.raises(ZeroDivisionError), connect(server.path) as arm:
            arm.stream({"shoulder_pan": 0.3})
            deadline = time.monotonic() + 60
            while abs(virtual.truth().position[0] - 0.3) > 0.01 and time.monotonic() < deadline:
                time.sleep(0.05)  # the script makes no call
            assert arm.read().position[0] == pytest.approx(0.3, abs=0.03)
            raise ZeroDivisionError
        assert virtual.truth().torque_on.all() and not is_folded(virtual.truth().position)
