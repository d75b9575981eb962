"""Files that people keep: reading their YAML, and replacing one so that nothing is lost."""

import itertools
import os
import re
import shutil
import tempfile
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from enum import Enum
from pathlib import Path
from typing import Any

import yaml

from so101_description.errors import So101Error
from so101_description.yaml_text import parse_yaml

LEAST_ROOM = 1_000_000  # [byte] holds any profile or page, or half a minute of a log
HEAD_BYTES = 32_768  # of a file, by which its kind is told
_KEY = r"""^[\s{"']*(%s)["']?\s*:"""  # in YAML or JSON
_JOINT = "(shoulder|elbow|wrist|gripper)"


class FileKind(Enum):
    """What a file holds, and a pattern that its start shows. The first that matches counts."""

    PAGE = "an HTML page", r"\A\s*<(!doctype )?html"
    PDF = "a PDF", r"\A%PDF"
    GIF = "an animation", r"\AGIF8"
    DRAWING = "a picture of a drawing", r"\A.PNG[\s\S]*Softwareso101 draw"
    MODEL = "a MuJoCo model", r"<mujoco\b"
    CALIBRATION = "a calibration", r'"homing_offset"'
    RESULTS = "a benchmark's results", r'\A\{\s*"simulated"'
    TRUTH = "a simulator's true state", r"\Atime,.*,torque_on"
    TRAIL = "a base's trail", r"\Atime,x,y,heading,odometry_x"
    SEQUENCE = "a sequence", r"""^[{"']*(steps|poses)["']?\s*:"""
    PROFILE = "a profile", _KEY % "format|joints"
    LENS = "a lens calibration", _KEY % "camera_matrix"
    SCENE = "a scene", _KEY % "table|obstacles|held"
    LOG = "a log", rf"^\W*time\b.*{_JOINT}\w*\.(goal|pos)"
    PATH = "a path", rf"^\W*(t|time\w*)\b.*{_JOINT}"
    POSES = "a pose list", r"shoulder_pan.*[,;\t].*wrist_roll"

    def __str__(self) -> str:
        return self.value[0]


def kind_of(path: Path) -> FileKind | None:
    """The kind of an existing file, whatever its name, even if it is damaged further down."""
    head = _head(path)
    return next((kind for kind in FileKind if re.search(kind.value[1], head, re.I | re.M)), None)


def _head(path: Path) -> str:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return file.read(HEAD_BYTES).replace("\0", "")  # which leaves the letters of UTF-16


def check_output(
    path: str | Path, kind: FileKind, inputs: Iterable[str | Path | None] = (), size: float = 0
) -> None:
    """Refuse an output that could not be written, or whose writing would lose something.

    Call it before any work. `inputs` are the other files and folders that the run uses, and
    `size` is how many bytes it expects to write. Only a file of the same `kind` may be replaced.
    """
    path = Path(path)
    check_writable(path, size)
    for other in (Path(name) for name in inputs if name):
        both_exist = path.exists() and other.exists()
        if path.resolve() == other.resolve() or (both_exist and path.samefile(other)):
            raise So101Error(
                f"writing {path} would overwrite {other}, which this run also uses; "
                "give another file"
            )
        if both_exist and other.resolve() in path.resolve().parents:
            raise So101Error(
                f"writing {path} would overwrite a part of {other}, which this run reads; "
                "give another file"
            )
    if path.exists() and path.stat().st_size and (found := kind_of(path)) is not kind:
        raise So101Error(
            f"writing {kind} to {path} would overwrite {found or 'a file of another kind'}; "
            "give another file"
        )


def check_writable(path: str | Path, size: float = 0) -> None:
    """Raise unless `replacing(path)` can work, with room for `size` bytes. It leaves no file."""
    with _scratch_beside(Path(path)) as folder:
        free, needed = shutil.disk_usage(folder).free, max(size, LEAST_ROOM)
        if free < needed:
            raise So101Error(
                f"cannot write {path}: its disk has {free / 1e6:.1f} MB free, and this needs "
                f"{needed / 1e6:.1f} MB; make room, or choose another place"
            )
        # A quota, or a name that the file system refuses, shows only on writing.
        (folder / Path(path).name).write_bytes(bytes(HEAD_BYTES))


@contextmanager
def replacing(path: str | Path) -> Iterator[Path]:
    """Yield a draft to write, which takes the place of `path` only if the block succeeds."""
    path = Path(path)
    with _scratch_beside(path) as folder:
        draft = folder / path.name
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file)  # or a power cut could leave the new name on an empty file
        if path.exists():
            shutil.copymode(path, draft)
        try:
            draft.replace(path.resolve())
        except PermissionError as error:  # Windows replaces no file that is open
            raise So101Error(
                f"cannot replace {path}: {error.strerror}; close any program that has it open, "
                "or give another file"
            ) from error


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


def keep_if_real(path: Path) -> None:
    """Before the virtual arm's CSV takes its place: copy one that has no `virtual` column."""
    if path.exists() and not re.match(r'.*[,;\t]"?virtual\b|\Z', _head(path)):
        keep_copy(path)


def read_yaml(path: Path, max_bytes: int, texts: Collection[str] = ()) -> Any:
    """`parse_yaml` of a file. Raises `yaml.YAMLError` if it is malformed, empty or too large."""
    if path.stat().st_size > max_bytes:
        raise yaml.YAMLError(f"it is over {max_bytes // 1000} kB")
    if (document := parse_yaml(path.read_bytes(), texts)) is None:
        raise yaml.YAMLError("it is empty, and must hold `key: value` lines")
    return document


def typed_entries(path: Path, max_bytes: int) -> dict[Any, tuple[Any, str]]:
    """By top-level key of a YAML file: its value, and its lines with the comments above them.

    Entries that cannot stand alone, such as those with an anchor, are left out.
    """
    if not path.is_file() or path.stat().st_size > max_bytes:
        return {}
    text = path.read_text(encoding="utf-8-sig", errors="replace").rstrip("\n") + "\n"
    entries: dict[Any, tuple[Any, str]] = {}
    for lines in re.findall(r"^(?:#.*\n)*[^\s#-].*\n(?:(?:#.*\n)*(?:[ \t-].*)?\n)*", text, re.M):
        with suppress(yaml.YAMLError):
            entry = None if re.search(r"&\w|^---", lines, re.M) else parse_yaml(lines.encode())
            if isinstance(entry, dict) and len(entry) == 1:
                entries |= {key: (value, lines) for key, value in entry.items()}
    return entries
