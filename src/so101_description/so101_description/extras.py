"""Heavy libraries that few commands need, imported on use."""

import importlib
from typing import Any

from so101_description.errors import So101Error


def import_extra(module: str, extra: str) -> Any:
    """Import `module`, or say which of the package's extras brings it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise So101Error(
            f"this needs the '{extra}' extra ({error}); "
            f"install it with: pip install 'so101-stack[{extra}]'"
        ) from error
