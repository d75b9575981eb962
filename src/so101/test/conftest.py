"""Fixtures for the integration tests."""

import fcntl
import json
import os
from typing import NamedTuple

import pytest

from so101.cli.app import main
from so101.tasks.identify import identify
from so101_description.servo.profile_file import save_profile
from so101_hardware.virtual import LockStepPort, named_arm


class Outcome(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def so101(capsys):
    """Run the `so101` command in this process: so101("track", path, "--json").json."""

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return Outcome(stop.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def identified(tmp_path_factory):
    """The path of a profile that `identify` measured on the nominal arm, `VirtualArm()`."""
    return _identified_once(tmp_path_factory, "nominal")


@pytest.fixture(scope="session")
def identified_typical(tmp_path_factory):
    """The same for the typical arm, which is that of a command without a port."""
    return _identified_once(tmp_path_factory, "typical")


def _identified_once(tmp_path_factory, name):
    folder = tmp_path_factory.getbasetemp()
    folder = folder.parent if "PYTEST_XDIST_WORKER" in os.environ else folder
    path = folder / f"identified-{name}.yaml"
    with path.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not path.exists():
            save_profile(path, identify(LockStepPort(named_arm(name))).profile)
    return path
