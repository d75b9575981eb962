"""Programs and pickles that were written for the first release still work."""

import importlib
import pickle
import pkgutil
import subprocess
import sys
from pathlib import Path

import pytest

from so101_description.clearance.scene import Box, Scene
from so101_description.released import MOVED
from so101_description.servo.profile import Profile
from so101_description.servo.reading import Reading
from so101_hardware.guard import GuardState

# What the manual of that release names, by package.
DOCUMENTED = {
    "so101_bringup": """api gripping identifying pick.PickAndPlace session touching
        benchmarks.trial.run_trial benchmarks.bus benchmarks.endurance benchmarks.estimator
        benchmarks.frame_calibration benchmarks.identification benchmarks.ik benchmarks.learning
        benchmarks.long_target benchmarks.mppi_speed benchmarks.planning benchmarks.real_contacts
        benchmarks.real_logs benchmarks.real_time benchmarks.simulator benchmarks.streams
        benchmarks.touch""",
    "so101_controllers": """feedforward ik.IkSolver laws.base laws.torque planning streams.Stream
        tool_target touch.grasp trajectories""",
    "so101_description": "clearance.Clearance model.ArmModel poses.is_folded profile_file scene",
    "so101_estimation": """camera.cube.find_cube camera.mounted estimator.Estimator logs
        identification.budget identification.excitation identification.fit identification.replay
        offline.estimates watchdog.Watchdog""",
    "so101_hardware": "arm calibration guard.State serial_port virtual.export.export_mjcf",
}


def python(*arguments):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True)


@pytest.mark.parametrize("package", DOCUMENTED)
def test_every_documented_path_imports(package):
    for path in DOCUMENTED[package].split():
        assert pkgutil.resolve_name(f"{package}.{path}")


def test_each_row_gives_the_very_objects_of_the_new_path():
    for old, new in MOVED.items():
        if ":" in old:
            new = new if ":" in new else f"{new}:{old.partition(':')[2]}"
            assert pkgutil.resolve_name(old) is pkgutil.resolve_name(new)
            continue
        before, now = map(importlib.import_module, (old, new))
        for name, thing in vars(now).items():
            if getattr(thing, "__module__", None) == new and not name.startswith("_"):
                assert getattr(before, name) is thing, f"{old}.{name}"


@pytest.mark.parametrize(
    "old", ["so101_bringup.paths", "so101_controllers.references", "so101_hardware.registers"]
)
def test_an_old_path_may_be_a_program_s_first_import(old):
    assert python("-c", f"import {old}").stderr == ""


@pytest.mark.parametrize(
    ("module", "text"),
    [("so101_bringup", "track"), ("so101_bringup.benchmarks.real_logs", "FOLDER")],
)
def test_old_modules_run_as_programs(module, text):
    done = python("-m", module, "--help")
    assert done.returncode == 0 and text in done.stdout, done.stderr


def test_pickles_of_the_first_release_load_as_today_s_classes():
    stored = pickle.loads((Path(__file__).parent / "first_release.pickle").read_bytes())
    profile, scene, reading, state, log = stored
    assert type(profile) is Profile and profile.joints.stiffness.shape == (6,)
    assert scene == Scene((Box("box", (0.2, 0.0, 0.05), (0.1, 0.1, 0.1)),))
    assert type(reading) is Reading and reading.time == 1.5
    assert state is GuardState.HOLDING
    assert log.column("position").shape == (3, 6)
    assert pickle.loads(pickle.dumps(stored))[1] == scene


@pytest.mark.parametrize(
    ("statement", "kind", "text"),
    [
        ("from so101_description.poses import nothing", ImportError, "cannot import name"),
        ("from so101_description.model import nothing", ImportError, "cannot import name"),
        ("from so101_controllers.streams import nothing", ImportError, "cannot import name"),
        ("import so101_controllers.streams.nothing", ModuleNotFoundError, "streams.nothing"),
        ("import so101_bringup.nothing", ModuleNotFoundError, "so101_bringup.nothing"),
    ],
)
def test_what_never_existed_fails_as_it_usually_does(statement, kind, text):
    with pytest.raises(kind, match=text):
        exec(statement)
