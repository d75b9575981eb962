"""Virtual arms on ports, and LeRobot's own commands. `make test-lerobot` runs these tests."""

import os
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest

from so101.trials.ros.processes import Process, Simulator
from so101_description.robot import JOINT_NAMES, named_pose
from so101_hardware.setup.calibration import default_calibration

# LeRobot reads these when it is imported. They keep it off the network and the user's own files.
HOME = Path(tempfile.mkdtemp(prefix="so101-lerobot-"))
os.environ.pop("HF_LEROBOT_CALIBRATION", None)
os.environ.update(HF_HOME=str(HOME), HF_LEROBOT_HOME=str(HOME / "lerobot"), HF_HUB_OFFLINE="1")


@pytest.fixture(scope="session", autouse=True)
def calibrations():
    """Both arms have the id `virtual`, in the folders of the stock follower and leader."""
    for folder in ("robots/so_follower", "teleoperators/so_leader"):
        file = HOME / "lerobot" / "calibration" / folder / "virtual.json"
        file.parent.mkdir(parents=True)
        file.write_text(default_calibration().to_json())
    yield
    shutil.rmtree(HOME)


@pytest.fixture(scope="session")
def follower(tmp_path_factory):
    with Simulator(tmp_path_factory.mktemp("follower"), "--calibration", "virtual") as simulator:
        yield simulator


@pytest.fixture(scope="session")
def hand_path():
    """Times and angles: waves about `ready`, at 0.4 rad/s RMS as in teleoperated episodes."""
    time = np.arange(601) / 50
    frequency = np.array([2, 3, 4, 5, 3, 4]) / 12
    size = np.array([0.45, 0.25, 0.25, 0.3, 0.5, 0.15])
    return time, named_pose("ready") + size * np.cos(2 * np.pi * frequency * time[:, None])


@pytest.fixture(scope="session")
def start_leader(tmp_path_factory, hand_path):
    """`with start_leader() as leader`: a virtual hand moves it along `hand_path`."""

    def start():
        folder = tmp_path_factory.mktemp("leader")
        header, path = ",".join(["time", *JOINT_NAMES]), folder / "hand.csv"
        np.savetxt(path, np.column_stack(hand_path), delimiter=",", header=header, comments="")
        return Simulator(folder, "--leader", path, "--calibration", "virtual")

    return start


@pytest.fixture(scope="session")
def run(tmp_path_factory):
    """Run one of the environment's commands to a clean end, and return what it printed."""

    def run(name, *arguments):
        log = tmp_path_factory.mktemp(name) / "output.log"
        with Process([Path(sys.executable).with_name(name), *arguments], log) as process:
            assert process.wait(600) == 0, process.output
        return process.output

    return run
