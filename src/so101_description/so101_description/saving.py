"""Writing a file so that a failure loses neither the old file nor a run on the arm."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from so101_description.errors import So101Error


def check_writable(path: str | Path) -> None:
    """Raise unless `replacing(path)` can work. Call it before the arm moves; it leaves no file."""
    with _scratch_beside(Path(path)):
        pass


@contextmanager
def replacing(path: str | Path) -> Iterator[Path]:
    """Yield a draft to write, which takes the place of `path` only if the block succeeds."""
    path = Path(path)
    with _scratch_beside(path) as folder:
        draft = folder / path.name
        yield draft
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path.resolve())


@contextmanager
def _scratch_beside(path: Path) -> Iterator[Path]:
    """A scratch folder on the file system of `path`, where renaming is atomic."""
    if path.exists() and not path.is_file():
        raise So101Error(f"cannot write {path}: it is a folder or a device; give a file name")
    if path.exists() and not os.access(path, os.W_OK):
        raise So101Error(f"cannot write {path}: it is read-only; give another file name")
    parent = path.resolve().parent
    if not parent.is_dir():
        raise So101Error(f"cannot write {path}: there is no folder {parent}; create it first")
    try:
        with tempfile.TemporaryDirectory(dir=parent, prefix=".so101-") as folder:
            yield Path(folder)
    except OSError as error:
        reason = error.strerror or error
        raise So101Error(f"cannot write {path}: {reason}; choose another place") from error
