"""Heavy libraries that few commands need, imported on use."""

import importlib.util
from typing import Any

from so101_description.errors import So101Error

EXTRAS = {  # their libraries
    "planning": "ruckig",
    "camera": "opencv-python-headless",
    "gym": "gymnasium",
    "ui": '"viser>=1.1,<1.2"',
}


def import_extra(module: str, extra: str) -> Any:
    """Import `module`, or name the libraries of the extra that brings it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise _lacking(extra, str(error)) from error


def require_extra(module: str, extra: str) -> None:
    """The same check, for a module that is slow to import and may be another process's."""
    if importlib.util.find_spec(module) is None:
        raise _lacking(extra, f"there is no {module}")


def _lacking(extra: str, cause: str) -> So101Error:
    return So101Error(f"this needs the '{extra}' extra ({cause}); run: pip install {EXTRAS[extra]}")
