"""`so101 demo`, `so101 demo pick`, and what their reports are made with."""

import base64
import io
import re
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from so101.reports.page import Report
from so101.reports.plots import new_figure
from so101.trials.drawing import View
from so101.trials.solids import join, shape_solid
from so101_description.clearance.scene import Box, Sphere
from so101_estimation.camera.lens import CameraError, Intrinsics
from so101_estimation.camera.poses import look_at


def embedded(html):
    sources = re.findall(r'src="([^"]*)"', html)
    assert all(source.startswith("data:image/") for source in sources) and "href" not in html
    return [Image.open(io.BytesIO(base64.b64decode(s.partition(",")[2]))) for s in sources]


def test_text_stays_text_in_a_report():
    text = '<script>"$\\frac$'
    report, (figure, axes) = Report(text, text), new_figure()
    axes[0].set_title(text)
    report.figure(figure, text)
    report.section(text, text)
    report.headlines({text: text})
    report.table([text], [[text]])
    report.warning(text)
    report.code(text)
    assert "<script" not in report.html() and report.html().count("&lt;script&gt;&quot;") == 13


def test_a_solid_has_its_true_size_and_hides_what_is_behind_it():
    view = View(Intrinsics.ideal(200, 200, 400.0), look_at((0, 0, 1.1), (0, 0, 0), up=(1, 0, 0)))
    box = shape_solid(Box("", (0.0, 0.0, 0.05), (0.1, 0.2, 0.1)), (255, 0, 0))
    ball = shape_solid(Sphere("", (0.0, 0.0, 0.05), 0.04), (0, 255, 0))
    for solids in ([box, ball], [ball, box]):
        rows, columns = np.nonzero(view.draw(join(solids))[..., 1] == 0)
        assert (np.ptp(rows) + 1, np.ptp(columns) + 1, len(rows)) == (40, 80, 3200)


def test_the_demo_compares_the_controllers_in_one_self_contained_file(so101, tmp_path):
    assert "no folder" in so101("demo", "--out", tmp_path / "no" / "demo.html").err
    outcome = so101("demo", "--json", "--out", tmp_path / "demo.html")
    result, html = outcome.json, (tmp_path / "demo.html").read_text(encoding="utf-8")
    assert result["ratio"] == result["direct"]["rms_mrad"] / result["pd"]["rms_mrad"] > 6
    assert "50%" in outcome.err and f"{result['pd']['rms_mrad']:.1f} mrad" in html
    animation, *plots = embedded(html)
    assert animation.n_frames > 50 and len(plots) == 2 and len(html) < 3e6


@pytest.fixture(scope="module")
def picking():
    pytest.importorskip("cv2", reason="needs the camera extra")
    from so101.trials import picking

    return picking


@pytest.fixture(scope="module")
def camera(picking):
    return picking.OverheadCamera(np.random.default_rng(1))


@pytest.mark.contact
def test_pick_and_place_succeeds(so101, tmp_path, picking):
    outcome = so101("demo", "pick", "--trials", 2, "--json", "--out", tmp_path / "pick.html")
    assert (outcome.json["successes"], outcome.json["failures"]) == (2, [])
    animation, photograph = embedded((tmp_path / "pick.html").read_text(encoding="utf-8"))
    assert animation.n_frames > 50 and photograph.size == (640, 480)


@pytest.mark.contact
def test_only_friction_holds_the_cube(picking, camera, monkeypatch):
    top = picking.TableTop.random(np.random.default_rng(0))
    slippery = replace(top, cube=replace(top.cube, friction=0.01, mass=0.3))
    monkeypatch.setattr(picking.TableTop, "random", lambda *_: slippery)
    trial = picking.run_trial(0, camera, film=True)
    assert trial.failure.startswith(("pick: the jaw", "place: the cube slipped"))
    assert max(m.base_from_cube[2, 3] for m in trial.moments) < 0.02


def test_the_cube_is_found_within_a_millimetre_or_the_cause_is_named(picking, camera):
    known, size = camera.calibrated, picking.CUBE_SIZE
    lens = (known.intrinsics, known.base_from_camera())
    for seed in range(4):
        rng = np.random.default_rng(seed)
        top = picking.TableTop.random(rng)
        image = camera.photograph(top, picking.miscalibrated_arm(top, rng)[0], rng)
        cube = picking.find_cube(image, *lens, size)
        assert np.linalg.norm(cube.position[:2] - top.cube.position) < 0.001
        assert abs(np.sin(2 * (cube.yaw - top.cube.yaw))) < 0.1
    with pytest.raises(CameraError, match="no cube of hue 120"):
        picking.find_cube(image, *lens, size, hue_deg=120)
    with pytest.raises(CameraError, match="not the outline of a 40 mm cube"):
        picking.find_cube(image, *lens, 0.04)
