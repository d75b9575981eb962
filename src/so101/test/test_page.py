"""The page in a real browser, through a port in real time. The simulator's truth judges.

How quickly a jog starts and ends is tested in lock-step, in test_jog.py. Here the bounds only tell
a jog that ends from one that does not.
"""

import http.server
import json
import re
import subprocess
import sys
import threading
import time
import urllib.error
import urllib.request
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from so101.tasks.sequence_file import load_sequence
from so101.trials.browsing import browser, find_browser, served_arm, served_page
from so101_controllers.laws.touch.grasp import angle_for
from so101_description.robot import GRIPPER, is_folded
from so101_hardware.virtual import Hand, World, named_arm

pytest.importorskip("viser", reason="needs the 'ui' extra")
playwright = pytest.importorskip("playwright.sync_api", reason="needs the 'browser' extra")
expect = playwright.expect
expect.set_options(timeout=60_000)
pytestmark = [
    pytest.mark.realtime,
    pytest.mark.posix("signals"),
    pytest.mark.skipif(not find_browser(), reason="needs Chromium or Chrome on the PATH"),
]

ROOT = Path(__file__).parents[3]
# Small, since without a graphics card the scene is drawn by the cores that the arm needs.
SMALL = {"viewport": {"width": 820, "height": 640}, "device_scale_factor": 0.5}
ODD_NAME = '<img src=x onerror="window.ran=1"> & "ü"'
GAMEPAD = """window.pad = {mapping: "standard", axes: [0, 0, 0, 0],
    buttons: Array.from({length: 16}, () => ({value: 0}))};
    navigator.getGamepads = () => [null, pad];"""
# The link as a network may leave it: what the page sends is kept back, and may be let go later.
HOLD_BACK = """window.kept = []; window.send = WebSocket.prototype.send;
    WebSocket.prototype.send = function (text) { kept.push(() => send.call(this, text)); }; 0"""
LET_THROUGH = "WebSocket.prototype.send = send; kept.forEach((go) => go())"


@pytest.fixture(scope="module")
def chromium():
    with browser() as one:
        yield one


@pytest.fixture(scope="module")
def rig(chromium, identified_typical, tmp_path_factory):
    arm = named_arm("typical", world=World(0.0))
    file = tmp_path_factory.mktemp("page") / "taught.yaml"
    with served_arm(arm) as server:
        options = "--port", server.path, "--profile", identified_typical, "--sequence", file
        with served_page(*options) as (link, _):
            yield SimpleNamespace(
                arm=arm, link=link, file=file, port=server.path, chromium=chromium
            )


@contextmanager
def opened(chromium, link, **context):
    """A page that fetches nothing from elsewhere, and whose script never fails."""
    with chromium.new_context(**SMALL | context) as window:
        page, errors, fetched = window.new_page(), [], []
        page.on("pageerror", lambda error: errors.append(error))
        window.on("request", lambda request: fetched.append(request.url))
        page.goto(link)
        expect(page.locator("#readout")).to_contain_text("Tool")
        yield page
    assert not errors
    assert all(url.startswith((link, "blob:", "data:")) for url in fetched), fetched


@pytest.fixture
def page(rig):
    """It steers an arm that is at "ready"."""
    with opened(rig.chromium, rig.link) as page:
        order(page, "Reset", then=None)  # so that one test's fault fails no other
        order(page, "Unfold")
        yield page


def until(page, is_so, seconds=30.0):
    deadline = time.monotonic() + seconds
    while not is_so():
        assert time.monotonic() < deadline, page.inner_text("header") + page.inner_text("#note")
        page.wait_for_timeout(30)


def press(page, name):
    page.get_by_role("button", name=name, exact=True).locator("visible=true").click()


def order(page, name, then="Holding"):
    """Press a button, and wait until its work is over."""
    page.evaluate("import('./link.js').then((link) => { window.known = link.known; })")
    done = page.evaluate("known.done ?? 0")
    press(page, name)
    until(page, lambda: page.evaluate("known.done ?? 0") > done, 90.0)
    until(page, lambda: then in (None, page.inner_text("#title")), 10.0)


def tab(page, name):
    page.get_by_role("tab", name=name).click()


def pan(rig):
    return rig.arm.true_position()[0]


def sweep(rig, page):
    """Hold a key until the base is seen to turn."""
    start = pan(rig)
    page.keyboard.down("1")
    until(page, lambda: pan(rig) > start + 0.04)


def assert_stands(rig, within=0.2):
    """At the jog's speed it would go twice as far as `within` [rad] in this time."""
    start = rig.arm.true_position()
    time.sleep(0.7)
    stopped = rig.arm.true_position()
    time.sleep(0.4)
    assert np.abs(stopped - start).max() < within
    assert np.abs(rig.arm.true_position() - stopped).max() < 0.01
    assert rig.arm.truth().torque_on.all()


def test_it_says_what_the_arm_is_and_a_phone_has_room_for_all(rig):
    phone = {"viewport": {"width": 360, "height": 640}, "has_touch": True, "is_mobile": True}
    with opened(rig.chromium, rig.link, **phone) as page:
        expect(page.locator("#arm")).to_have_text(f"Virtual arm on {rig.port}")
        expect(page.frame_locator("#scene").locator("canvas").first).to_be_visible()
        for name in ("Jog", "Go to", "Teach", "Draw", "Compare"):
            tab(page, name)
            assert page.evaluate(
                "[...document.querySelectorAll('html, main')].every(e => e.scrollWidth <= 360)"
            )
        page.locator("#legend").scroll_into_view_if_needed()
        expect(page.locator("#stop")).to_be_in_viewport(ratio=1)
        shown = re.findall(r"-?\d+", page.inner_text("#readout"))[:3]
        assert np.array(shown, float) == pytest.approx(1000 * rig.arm.truth().tool_position, abs=3)
        is_drawn = """(canvas) => new Set(new Uint32Array(canvas.getContext("2d")
            .getImageData(40, 0, canvas.width - 40, canvas.height * 0.8).data.buffer)).size > 4"""
        for canvas in page.locator("#plots canvas").all():
            until(page, lambda: canvas.evaluate(is_drawn))  # noqa: B023


def test_keys_buttons_and_a_gamepad_jog(rig, page):
    sweep(rig, page)
    page.keyboard.up("1")
    assert_stands(rig)

    def tool():
        return rig.arm.truth().tool_position

    start = tool()
    page.get_by_role("button", name="Up E").hover()
    page.mouse.down()
    until(page, lambda: tool()[2] > start[2] + 0.02)
    page.mouse.up()
    assert tool()[:2] == pytest.approx(start[:2], abs=0.003)

    page.evaluate(GAMEPAD + "pad.axes[0] = -1")
    expect(page.locator("#gamepad")).to_be_visible()
    assert_stands(rig)  # without the bumper
    start = tool()
    page.evaluate("pad.buttons[4].value = 1")
    until(page, lambda: tool()[1] > start[1] + 0.015)
    page.evaluate("pad.buttons[1].value = 1")
    expect(page.locator("#why")).to_have_text("You stopped it.")
    assert_stands(rig)


def test_the_stop_ends_a_move_and_a_key_that_stays_down(rig, page):
    sweep(rig, page)
    page.frame_locator("#scene").locator("body").press("Space")
    expect(page.locator("#why")).to_have_text("You stopped it.")
    page.keyboard.down("1")  # which repeats
    assert_stands(rig)
    page.keyboard.up("1")

    tab(page, "Go to")
    page.locator("#plan [name=y]").fill("250")
    order(page, "Plan")
    for stop in (lambda: page.keyboard.press("Space"), page.locator("#stop").click):
        start = pan(rig)
        press(page, "Run")
        until(page, lambda: pan(rig) < start - 0.02)  # noqa: B023
        stop()
        assert_stands(rig, within=0.4)
        assert rig.arm.truth().tool_position[1] < 0.22
        order(page, "Plan")


def test_a_lost_link_or_a_closed_tab_ends_a_jog_and_late_orders_move_nothing(rig, page):
    sweep(rig, page)
    page.evaluate(HOLD_BACK)
    assert_stands(rig)
    page.keyboard.up("1")
    press(page, "Park")
    expect(page.locator("#why")).to_have_text("The link to the page was lost.")
    page.wait_for_timeout(2100)
    page.evaluate(LET_THROUGH)
    expect(page.locator("#note")).to_contain_text("too slow")
    assert_stands(rig, within=0.01)
    sweep(rig, page)
    page.close()
    assert_stands(rig)


def test_one_page_steers_and_any_may_stop(rig, page):
    with opened(rig.chromium, rig.link) as second:
        expect(second.locator("#seat")).to_be_visible()
        second.evaluate("import('./link.js').then((link) => link.send('park'))")
        assert_stands(rig, within=0.01)
        sweep(rig, page)
        second.locator("#stop").click()
        assert_stands(rig, within=0.3)
        press(second, "Steer from here")
        expect(page.locator("#seat")).to_be_visible()
        sweep(rig, second)


def test_no_order_outlives_a_stop_and_a_hidden_page_stops_its_work(rig, page):
    with opened(rig.chromium, rig.link) as second:
        page.evaluate(HOLD_BACK)
        page.evaluate("import('./link.js').then((link) => link.send('park'))")
        second.evaluate("import('./link.js').then((link) => link.send('stop'))")
        expect(second.locator("#why")).to_have_text("You stopped it.")
        page.evaluate(LET_THROUGH)
        assert_stands(rig, within=0.03)
    page.get_by_label("Speed").press("s")
    assert_stands(rig, within=0.01)
    press(page, "Park")
    expect(page.locator("#title")).to_have_text("Parking")
    page.evaluate("""Object.defineProperty(document, "hidden", {value: true});
        document.dispatchEvent(new Event("visibilitychange"))""")
    expect(page.locator("#why")).to_contain_text("was hidden")
    assert_stands(rig, within=0.3)
    assert not is_folded(rig.arm.true_position())


def test_a_gamepad_that_is_held_does_not_inherit_the_arm(rig, page):
    with opened(rig.chromium, rig.link) as second:
        second.evaluate(GAMEPAD)
        expect(second.locator("#gamepad")).to_be_visible()
        second.evaluate("pad.axes[0] = -1; pad.buttons[4].value = 1")
        page.close()
        expect(second.locator("#seat")).to_be_hidden()
        assert_stands(rig, within=0.03)


def test_another_site_and_a_link_without_the_secret_get_nothing(rig):
    address = rig.link.rsplit("/", 2)[0]
    assert address.startswith("http://127.0.0.1:")
    for path in ("/", "/page.js", "/scene/", "/link", "/wrong/", "/%FF/"):
        with pytest.raises(urllib.error.HTTPError, match="403"):
            urllib.request.urlopen(f"{address}/{path.lstrip('/')}")
    with pytest.raises(urllib.error.HTTPError, match="404"):
        urllib.request.urlopen(f"{rig.link}../serving.py")

    site = http.server.ThreadingHTTPServer(("127.0.0.1", 0), http.server.BaseHTTPRequestHandler)
    threading.Thread(target=site.serve_forever, daemon=True).start()
    opens = """(url) => new Promise((done) => Object.assign(new WebSocket(url, []),
        {onopen: () => done(true), onerror: () => done(false)}))"""
    with site, rig.chromium.new_context() as window:
        page = window.new_page()
        page.goto(f"http://127.0.0.1:{site.server_port}/")
        for url in (f"{address}/link", f"{address}/", f"{rig.link}link", f"{rig.link}file"):
            assert not page.evaluate(opens, url.replace("http", "ws", 1))
        page.set_content(f'<iframe src="{rig.link}"></iframe>')
        assert not page.frames[1].locator("#stop").count()
        page.goto(rig.link)
        assert page.evaluate(opens, f"{rig.link}link".replace("http", "ws", 1))
        site.shutdown()


def test_a_drag_plans_and_only_run_moves(rig, page):
    start, box = rig.arm.truth().tool_position, page.locator("#scene").bounding_box()
    x, y = on_screen(start + np.array([0.0, 0.0, 0.05]), box)
    page.wait_for_timeout(500)
    page.mouse.move(x, y, steps=2)
    page.mouse.down()
    page.mouse.move(x, y + 0.08 * box["height"], steps=4)
    page.wait_for_timeout(300)
    page.mouse.up()
    expect(page.locator("#run")).to_be_enabled()
    point = np.array([page.locator(f"#plan [name={axis}]").input_value() for axis in "xyz"], float)
    assert (
        point[:2] / 1000 == pytest.approx(start[:2], abs=0.003)
        and point[2] / 1000 < start[2] - 0.02
    )
    assert rig.arm.truth().tool_position == pytest.approx(start, abs=0.002)
    order(page, "Run")
    assert rig.arm.truth().tool_position == pytest.approx(point / 1000, abs=0.002)

    page.locator("#plan [name=x]").fill("900")
    order(page, "Plan")
    expect(page.locator("#note")).to_contain_text("unreachable")
    expect(page.locator("#run")).to_be_disabled()


def on_screen(point, box):
    from so101.ui.stage import EYE, FIELD_OF_VIEW, LOOK_AT

    ahead = np.subtract(LOOK_AT, EYE) / np.linalg.norm(np.subtract(LOOK_AT, EYE))
    right = np.cross(ahead, (0, 0, 1)) / np.hypot(*ahead[:2])
    seen = np.array([right, np.cross(ahead, right), ahead]) @ (point - EYE)
    pixels = seen[:2] / seen[2] * box["height"] / (2 * np.tan(FIELD_OF_VIEW / 2))
    return np.add(pixels, (box["x"] + box["width"] / 2, box["y"] + box["height"] / 2))


def test_the_jaw_opens_and_grips(rig, page):
    order(page, "Open")
    assert rig.arm.true_position()[GRIPPER] == pytest.approx(angle_for(0.04), abs=0.02)
    rig.arm.block("gripper", lower=angle_for(0.025))
    order(page, "Grip")
    expect(page.locator("#note")).to_contain_text(re.compile(r"holds 2[45]\.\d mm"))
    assert 0.1 < rig.arm.truth().external_torque[GRIPPER] < 0.5  # 3 N on a lever of 8 cm
    order(page, "Park")
    expect(page.locator("#note")).to_contain_text("jaw")
    order(page, "Open")
    rig.arm.block("gripper")


def test_what_is_taught_plays_and_survives_a_restart(rig, page):
    def save(name):
        page.get_by_label("The pose's name").press_sequentially(name)
        press(page, "Save pose")
        press(page, f"Add a step to {name}")
        return rig.arm.truth().tool_position

    tab(page, "Teach")
    first = save("home")
    press(page, "Float")
    expect(page.locator("#title")).to_have_text("Floating")
    rig.arm.add(Hand(lambda time: (0.0, 0.05 * min(time, 1.0), 0.0)))
    until(page, lambda: rig.arm.truth().tool_position[1] > first[1] + 0.047)
    second = save(ODD_NAME)
    expect(page.locator("#title")).to_have_text("Floating")  # although the name has spaces
    rig.arm.let_go()
    press(page, "Hold")
    page.get_by_label("The kind of step").select_option("open")
    press(page, "Add step")
    press(page, "Do step 3 earlier")
    expect(page.locator("#steps li").nth(1)).to_contain_text("Open to 40 mm")
    expect(page.locator("#title")).to_have_text("Holding")
    press(page, "Play")
    until(page, lambda: np.linalg.norm(rig.arm.truth().tool_position - first) < 0.002)
    expect(page.locator("#note")).to_contain_text("played 3 steps")
    assert rig.arm.truth().tool_position == pytest.approx(second, abs=0.003)
    assert rig.arm.true_position()[GRIPPER] == pytest.approx(angle_for(0.04), abs=0.02)
    assert list(load_sequence(rig.file).poses) == ["home", ODD_NAME]

    page.close()
    with served_page("--sequence", rig.file) as (link, _), opened(rig.chromium, link) as again:
        expect(again.locator("#arm")).to_have_text("Virtual arm")
        expect(again.locator("#poses span")).to_have_text(["home", ODD_NAME])
        assert not again.locator("#teach img").count() and not again.evaluate("window.ran")


def test_lerobots_way_sags_and_is_further_from_the_same_path(rig, page):
    tab(page, "Compare")
    order(page, "Run one path both ways")
    theirs, ours = map(float, re.findall(r"([\d.]+) mm", page.inner_text("#comparison .legend")))
    assert theirs > 5 * ours > 0.0
    errors = []
    for way in ("LeRobot's way", "Our way"):
        order(page, way)
        order(page, "Unfold")
        errors.append(np.abs(rig.arm.true_position() - (0, -0.5, 0.4, 0.9, 0, 0.3))[:5].max())
    assert errors[0] > 0.01 > errors[1]


def test_it_previews_and_draws_a_file(rig, page):
    tab(page, "Draw")
    line = b'<svg width="9" height="9"><path d="M0 1H9"/></svg>'
    page.locator("[type=file]").set_input_files({"name": "a.svg", "mimeType": "", "buffer": line})
    expect(page.locator("#note")).to_contain_text("a.svg is ready")
    page.locator("#drawing [name=width]").fill("14")
    start = rig.arm.true_position()
    order(page, "Preview")
    expect(page.locator("#picture")).to_be_visible()
    assert rig.arm.true_position() == pytest.approx(start, abs=0.01)
    press(page, "Draw")
    inked = []

    def is_drawn():
        if (truth := rig.arm.truth()).contacts:
            inked.append(truth.tool_position)
        return "RMS off" in page.inner_text("#note")

    until(page, is_drawn, 90.0)
    assert np.min(inked, axis=0)[:2] == pytest.approx((0.21, -0.007), abs=0.003)
    assert np.max(inked, axis=0)[:2] == pytest.approx((0.21, 0.007), abs=0.003)


def test_a_fault_is_explained_and_then_it_resets_and_parks(rig, page):
    # A quick hand, since under a steady push the joint may stand, and count as blocked.
    rig.arm.add(Hand(lambda time: (0.0, 0.4 * time, 0.0), duration=0.15))
    expect(page.locator("#title")).to_have_text("Fault, holding")
    expect(page.locator("#why")).to_contain_text("met something")
    page.wait_for_timeout(1000)
    page.keyboard.down("1")
    assert_stands(rig, within=0.02)
    order(page, "Reset")
    assert_stands(rig, within=0.02)  # the key must be pressed anew
    page.keyboard.up("1")
    order(page, "Park", then="Off")
    assert is_folded(rig.arm.true_position()) and not rig.arm.truth().torque_on.any()


def test_a_warm_arm_parks(rig, page):
    rig.arm.set_temperature(65.0)
    expect(page.locator("#title")).to_have_text("Off")
    expect(page.locator("#note")).to_contain_text("65 °C")
    assert is_folded(rig.arm.true_position()) and not rig.arm.truth().torque_on.any()
    rig.arm.set_temperature(25.0)


def test_monitor_and_a_watching_page_attach_without_steering(rig, page, so101):
    joints = so101("monitor", "--port", rig.port, "--json").json["joints"]
    seen = [joint["position"] for joint in joints.values()]
    assert seen == pytest.approx(rig.arm.true_position(), abs=0.01)
    page.close()
    with (
        served_page("--watch", "--port", rig.port) as (link, _),
        opened(rig.chromium, link) as view,
    ):
        expect(view.locator("#why")).to_contain_text("only watches")
        view.evaluate("import('./link.js').then((link) => link.send('park'))")
        assert_stands(rig, within=0.01)


def test_a_command_is_watched_to_its_end(chromium):
    command = [sys.executable, "-m", "so101", "move", "ready", "--park", "--watch", "--json"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes) as process:
        link = next(line for line in process.stderr if "http://" in line).split()[-1]
        with opened(chromium, link) as page:
            for title in ("Parking", "Ended"):
                expect(page.locator("#title")).to_have_text(title)
        assert json.loads(process.stdout.read())["status"] == "arrived"
    assert process.returncode == 0


def test_a_lekiwi_drives_while_a_key_is_held(chromium):
    robot = named_arm("typical", model="lekiwi")
    base = robot.base
    with (
        served_arm(robot) as server,
        served_page("--port", server.path, "--model", "lekiwi") as (link, _),
        opened(chromium, link) as page,
    ):
        page.get_by_role("tab", name="Drive").click()
        for key, axis in (("i", 0), ("j", 1), ("u", 2)):
            page.keyboard.down(key)
            until(page, lambda axis=axis: base.pose[axis] > 0.05)
            page.keyboard.up(key)
            until(page, lambda: base.speed < 0.001)
        page.keyboard.down("k")
        until(page, lambda: base.speed > 0.02)
        page.evaluate(HOLD_BACK)
        page.wait_for_timeout(1500)
        assert base.speed < 0.001
