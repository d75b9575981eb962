"""Control the SO-101 arm from Python.

    import so101

    with so101.connect() as arm:  # without a port, the virtual arm
        arm.move("ready")
        arm.move_tool((0.22, 0.0, 0.08), approach=(0, 0, -1))

`Robot` has every job that moves the arm. The rest of the command line is here as functions:
`set_up_motor`, `calibrate`, `release`, `examine` (doctor), `probe`, `fit_profile`, `predict`
(replay), `error_budget` (report), `IkSolver`, `calibrate_lens`, `calibrate_hand_eye`, `tune` and
`export_mjcf`, with the files that they read and write.
"""

import importlib
import os
import re
from typing import Any

# The stub is the one list of names, for type checkers and for this.
with open(os.path.join(os.path.dirname(__file__), "__init__.pyi"), encoding="utf-8") as _stub:
    _HOMES = {name: home for home, name in re.findall(r"from (\S+) import (\w+)", _stub.read())}
__all__ = sorted(name for name in _HOMES if not name.startswith("_"))


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return list(_HOMES)
