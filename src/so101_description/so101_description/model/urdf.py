"""The arm's URDF, expanded from the xacro that is the only source of the model."""

import hashlib
from contextlib import suppress
from functools import cache
from pathlib import Path
from xml.etree import ElementTree

from so101_description.errors import So101Error
from so101_description.files import replacing
from so101_description.robot import SO101, RobotSpec


class MeshError(So101Error):
    """The folder given for the makers' meshes lacks some of them."""


def robot_urdf(meshes: Path | None = None, prefix: str = "", spec: RobotSpec = SO101) -> str:
    """The URDF text. `meshes` is a folder of the makers' STL files; `prefix` starts link names."""
    if meshes is None:
        return _expand(spec.xacro, "", prefix)
    urdf = _expand(spec.xacro, str(Path(meshes).expanduser().resolve()), prefix)
    uris = {mesh.attrib["filename"] for mesh in ElementTree.fromstring(urdf).iter("mesh")}
    files = sorted(Path(uri.removeprefix("file://")) for uri in uris)
    if missing := [file.name for file in files if not file.is_file()]:
        raise MeshError(
            f"{meshes} lacks {len(missing)} of the {len(files)} meshes, such as {missing[0]}; "
            f"give the folder {spec.meshes} of TheRobotStudio/SO-ARM100"
        )
    return urdf


@cache
def _expand(source: Path, meshes: str, prefix: str) -> str:
    """Expanding takes 0.3 s, so our own plain URDF is kept beside the bytecode, under its hash."""
    if source.parent != SO101.xacro.parent or meshes or prefix:
        return _run_xacro(source, meshes, prefix)
    files = sorted(file for file in source.parent.iterdir() if file.is_file())
    digest = hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:16]
    kept = Path(__file__).with_name("__pycache__") / f"{source.name}-{digest}.urdf"
    if kept.is_file():
        return kept.read_text(encoding="utf-8")
    urdf = _run_xacro(source, meshes, prefix)
    with suppress(So101Error), replacing(kept) as draft:  # an installation may be read-only
        draft.write_text(urdf, encoding="utf-8")
    return urdf


def _run_xacro(source: Path, meshes: str, prefix: str) -> str:
    import xacro

    document = xacro.process_file(str(source), mappings={"meshes": meshes, "prefix": prefix})
    return str(document.documentElement.toprettyxml(indent="  "))
