"""Paths on the floor and lists of markers, as people save them."""

import math

import numpy as np
import pytest

from so101_description.errors import So101Error
from so101_estimation.camera.markers import read_markers
from so101_estimation.logs.floor_tables import read_floor_path

CLEAN = np.array([[0.0, 0.0, 0.0], [0.5, 0.25, math.pi / 2], [1.5, -0.25, -math.pi / 4]])
MARKER = "id,x,y,z,heading_deg,size\n"


def saved(tmp_path, text):
    (tmp_path / "file.csv").write_text(text, encoding="utf-8")
    return tmp_path / "file.csv"


@pytest.mark.parametrize(
    "text",
    [
        "x,y,heading\n0,0,0\n0.5,0.25,1.570796\n1.5,-0.25,-0.785398\n",
        "My lap\n\nX;Y;Yaw (deg)\n0;0;0\n\n0,5;0,25;90\n1,5;-0,25;-45\n",
        "\ufefftheta_deg\ty_cm\tx_mm\tnote\r\n0\t0\t0\tgo\r\n90\t25\t500\t\r\n-45\t-25\t1500\tend",
    ],
)
def test_a_path_gives_the_clean_files_result(tmp_path, text):
    assert read_floor_path(saved(tmp_path, text)) == pytest.approx(CLEAN, abs=1e-6)


def test_headings_may_run_on_over_several_laps(tmp_path):
    turn = np.linspace(0.0, 6 * math.pi, 100)
    rows = "".join(f"{math.sin(a)},{1 - math.cos(a)},{a}\n" for a in turn)
    assert read_floor_path(saved(tmp_path, "x,y,heading\n" + rows))[:, 2] == pytest.approx(turn)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("x,y\n0,0\n500,0\n", "line 3: x is 500 m.*x_mm"),
        ("x,y,heading\n0,0,0\n1,0,90\n", "line 3.*degrees"),
        ("x,y,heading\n" + "".join(f"{n / 90},0,{n}\n" for n in range(90)), "degrees"),
        ("x (ft),y\n0,0\n", "no known unit"),
        ("x,z\n0,0\n", "no column 'y'"),
        ("x,y,X\n0,0,0\n", "two columns give x"),
        ("x,y\n0,\n", "y is empty"),
        ("x,y\n0,nan\n", "line 2"),
        ("x,y\n", "no rows"),
        ("0,0\n1,0\n", "no header such as 'x,y'"),
    ],
)
def test_a_path_that_is_ambiguous_names_its_cause(tmp_path, text, cause):
    with pytest.raises(So101Error, match=cause):
        read_floor_path(saved(tmp_path, text))


def test_a_marker_faces_the_way_of_its_heading(tmp_path):
    corners = read_markers(saved(tmp_path, MARKER + "7,2,0,0.2,180,0.1\n"))[7].corners
    assert corners[:2] == pytest.approx(np.array([[2, 0.05, 0.25], [2, -0.05, 0.25]]))


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("1,2,0,0,0,150", "size_mm"),
        ("50,2,0,0,0,0.1", "0 to 49"),
        ("1,2,0,0,0,0.1\n" * 2, "only once"),
    ],
)
def test_markers_that_cannot_be_are_refused(tmp_path, rows, cause):
    with pytest.raises(So101Error, match=cause):
        read_markers(saved(tmp_path, MARKER + rows))
