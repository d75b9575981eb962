"""Files that people keep: reading their YAML, and replacing one so that nothing is lost."""

import itertools
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml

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


def keep_copy(path: Path) -> Path | None:
    """Copy a file, if there is one, to the first free `<name>.<n>.bak` beside it."""
    if not path.exists():
        return None
    names = (path.with_name(f"{path.name}.{n}.bak") for n in itertools.count(1))
    backup = next(name for name in names if not name.exists())
    shutil.copy2(path, backup)
    return backup


class _UniqueKeyLoader(yaml.SafeLoader):
    """PyYAML lets the last of two equal keys win, which would hide an edit."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if (name := str(key.value).lower()) in seen:
                raise yaml.YAMLError(f"line {key.start_mark.line + 1} repeats `{key.value}`")
            seen.add(name)
        return super().construct_mapping(node, deep)


def read_yaml(path: Path, max_bytes: int) -> Any:
    """A file's one document. Raises `yaml.YAMLError` if it is malformed or too large."""
    if path.stat().st_size > max_bytes:
        raise yaml.YAMLError(f"it is over {max_bytes // 1000} kB")
    return yaml.load(path.read_bytes(), _UniqueKeyLoader)
