"""Keeping a file that is about to be replaced."""

import itertools
import shutil
from pathlib import Path


def keep_copy(path: Path) -> Path | None:
    """Copy a file, if there is one, to the first free `<name>.<n>.bak` beside it."""
    if not path.exists():
        return None
    names = (path.with_name(f"{path.name}.{n}.bak") for n in itertools.count(1))
    backup = next(name for name in names if not name.exists())
    shutil.copy2(path, backup)
    return backup
