import json
import math

import pytest
import yaml

from so101_description.clearance.scene import Box, Cylinder, Scene, Sphere
from so101_description.clearance.scene_file import MAX_OBSTACLES, SceneError, load_scene

CLEAN = """\
table: -0.01
obstacles:
  - {name: wall, shape: box, position: [0.25, 0, 0.08], size: [0.2, 0.02, 0.16], rpy_deg: [0,0,90]}
  - {shape: sphere, position: [0.1, 0.2, 0.3], radius: 0.05}
held: {name: pen, shape: cylinder, radius: 0.005, height: 0.1}
"""
SCENE = Scene(
    (
        Box("wall", (0.25, 0.0, 0.08), (0.2, 0.02, 0.16), rpy=(0.0, 0.0, math.pi / 2)),
        Sphere("obstacle 2", (0.1, 0.2, 0.3), 0.05),
    ),
    -0.01,
    Cylinder("pen", (0.0, 0.0, 0.0), 0.005, 0.1),
)


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "scene.yaml").write_bytes(text.encode())
        return load_scene(tmp_path / "scene.yaml")

    return read


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("shape: box", "Shape: BOX").replace("table", "Table"),
        CLEAN.replace("0.05", "5e-2"),
        json.dumps(yaml.safe_load(CLEAN)),
    ],
)
def test_ordinary_spellings_give_the_same_scene(read, text):
    assert read(text) == SCENE


def test_the_table_is_there_unless_it_is_refused(read):
    assert read("obstacles:") == Scene()
    assert read("table: none") == Scene(table_height=None)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("[0.25, 0, 0.08]", "[250, 0, 80]", "`position` of wall is 250.*metres"),
        ("[0.25, 0, 0.08]", "[0,25, 0, 0,08]", "three numbers with decimal points"),
        ("radius: 0.05", "radius: .nan", "`radius` of obstacle 2"),
        ("radius: 0.05", "radius: -0.05", "above 0"),
        ("radius: 0.05", "radius: 5 cm", "'5 cm'"),
        (", radius: 0.05", "", "lacks `radius`"),
        ("obstacles", "obstacle", "unknown key `obstacle`; use obstacles"),
        ("rpy_deg", "rpy", "`rpy` is in radians"),
        ("sphere", "cone", "box, sphere or cylinder"),
        ("name: pen", "name: wall", "'wall' is taken"),
        ("name: wall", "name: table", "'table' is taken"),
        ("held", "obstacles", "line 5 repeats `obstacles`"),
        ("table: -0.01", "table:", "a height, or none"),
        ("0.16]", "0.16", "line 3"),
        (CLEAN, "", "key: value"),
        (CLEAN, f"obstacles: {[0] * (MAX_OBSTACLES + 1)}", "the limit is 200"),
    ],
    ids=lambda value: value[:20],
)
def test_a_mistake_is_named(read, old, new, cause):
    with pytest.raises(SceneError, match=cause):
        read(CLEAN.replace(old, new))


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(SceneError, match="there is no scene file"):
        load_scene(tmp_path / "absent.yaml")
