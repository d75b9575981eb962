"""Fixtures for the integration tests."""

import json
from typing import NamedTuple

import pytest

from so101_bringup.cli import main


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
