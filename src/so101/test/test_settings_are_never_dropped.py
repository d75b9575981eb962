"""A setting that is mistyped, misplaced or in another unit is named. Users' sections load."""

from dataclasses import fields, replace
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from so101_controllers.laws import tuned_gains
from so101_description.clearance.scene_file import SceneError, load_scene
from so101_description.servo.profile import ProfileError, stock_profile
from so101_description.servo.profile_file import (
    earlier_profile,
    from_document,
    load_profile,
    save_profile,
    to_document,
)
from so101_description.servo.profile_sections import WATCHDOG_LIMITS
from so101_estimation.camera.lens import CameraError
from so101_estimation.camera.mounted import camera_in
from so101_estimation.watchdog.limits import WatchdogLimits

STOCK = to_document(stock_profile())
STOCK_TEXT = yaml.safe_dump(STOCK, sort_keys=False)
FITTED_TEXT = (Path(__file__).with_name("released") / "profile.yaml").read_text()
CAMERA = "{mount: wrist, position: [0, 0, 0], quaternion_xyzw: [0, 0, 0, 1]}"


@pytest.fixture
def loaded(tmp_path):
    def load(text, read=load_profile):
        (tmp_path / "file.yaml").write_text(text)
        return read(tmp_path / "file.yaml")

    return load


@pytest.mark.parametrize(
    ("added", "message"),
    [
        ("Watchdog:\n  tool_speed: 0.5", "write `watchdog`"),
        ("watch-dog:\n  tool_speed: 0.5", "write `watchdog`"),
        ("watchdog: {}\nwatchdgo:\n  tool_speed: 0.5", "write `watchdog`"),
        ("paylod: 0.2", "write `payload`"),
        ("payload_g: 200", "write `payload`"),
        ("pay load: 200 g", "write `payload`"),
        ("gain:\n  pd: {kp: 1}", "write `gains`"),
        (f"camera:\n  wrist: {CAMERA}", "write `cameras`"),
        ("toolpoint: {position: [0, 0, 0.01]}", "write `tool_point`"),
        ("watchdog:\ntool_speed: 0.5", "indent it under `watchdog`"),
        ("watchdog:\n  overlap: 0.01\nworkspace_lower: [0, 0, 0]", "indent it under `watchdog`"),
        ("Tool speed: 0.5", "indent it under `watchdog`"),
        ("zero_correction: 0.1", "indent it under a joint"),
        (f"cameras:\nwrist: {CAMERA}", "indent it under `cameras`"),
        ("tool_point:\nposition: [0, 0, 0.01]", "indent it under `tool_point`"),
        ("gains:\npd: {kp: 1}", "indent it under `gains`"),
        ("gains:\n  pd:\n  kp: 1", "`gains.pd` has no names"),
        ("fit:\n  scale: x\n  watchdog: {tool_speed: 0.5}", "remove the indentation"),
        ("gains:\n  watchdog: {tool_speed: 0.5}", "remove the indentation"),
        ("fit:\n  tool_speed: 0.5", "unknown name `tool_speed`"),
        ("watchdog:\n  toolspeed: 0.5", "did you mean `tool_speed`"),
        ("watchdog:\n  workspace_upper: [450, 300, 400]", "unlikely; it is in metres"),
        ("watchdog:\n  workspace_lower: [5, -30, -5]", "unlikely; it is in metres"),
        ("watchdog:\n  tool_speed: 500", "it is in m/s"),
        ("watchdog:\n  following_error: 20", "it is in radians"),
        ("watchdog:\n  overlap: 5", "it is in metres"),
        ("watchdog:\n  distance_timeout: 500", "it is in seconds"),
        ("watchdog:\n  tool_speed: 0,5", "plain number"),
        ("cameras:\n  wrist: {mount: wrist, postion: [0, 0, 0]}", "did you mean `position`"),
    ],
)
def test_a_slip_in_a_profile_is_named(loaded, added, message):
    with pytest.raises(ProfileError, match=message):
        loaded(STOCK_TEXT + added)


@given(st.sampled_from(["watchdog", "payload"]), st.integers(0, 6), st.sampled_from("-+~^"))
def test_any_one_slip_in_a_safety_setting_is_refused(name, place, slip):
    head, letter, tail = name[:place], name[place], name[place + 1 :]
    middle = {"-": "", "+": letter * 2, "~": "x", "^": letter.upper()}[slip]
    with pytest.raises(ProfileError, match=f"write `{name}`"):
        from_document({**STOCK, head + middle + tail: 0.2 if name == "payload" else {"overlap": 0}})


@pytest.mark.parametrize(
    ("added", "message"),
    [
        ("gains:\n  PD: {}", "did you mean `pd`"),
        ("gains:\n  pd: {nonsense: 1}", "unknown name `nonsense`"),
        ("gains:\n  pi: {}\npd: {x: 1}", "indent it under `gains`"),
        ("gains:\n  impedance: {}\nstiffness_x: 100", "indent it under `gains.impedance`"),
    ],
)
def test_a_slip_in_the_gains_is_named(loaded, added, message):
    with pytest.raises(ProfileError, match=message):
        tuned_gains(loaded(STOCK_TEXT + added), "impedance" if "imp" in added else "pd")


def test_a_camera_in_millimetres_is_refused(loaded):
    with pytest.raises(CameraError, match="not in metres"):
        camera_in(loaded(FITTED_TEXT.replace("0.053189", "53.189")))


@pytest.mark.parametrize(
    "added",
    [
        "notes: bought in May",
        "owner: {name: Ana, lab: 3}",
        "camera: {device: 0, fps: 30}",
        "gripper: {colour: red}",
        "points: [[0.2, 0, 0]]",
        "payload_notes: the red cube",
        "games: [chess]",
        "position: left bench",
        "serial: 4711",
        "watchdog_notes: ask Ana",
        "cameras: {front: /dev/video0}",
        "fit: {by: Ana}",
        "2025-05-01: oiled",
        "watchdog:\ncameras:\ngains:",
    ],
)
def test_a_users_own_section_loads_in_silence(loaded, added, caplog):
    profile = loaded(STOCK_TEXT + added)
    assert profile.sections == yaml.safe_load(added) and not caplog.text
    assert WatchdogLimits.for_profile(profile) == WatchdogLimits.for_profile(stock_profile())
    assert tuned_gains(profile, "pd") == {}


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        (STOCK_TEXT + "safety:\n  tool_speed: 0.5", "`tool_speed` has no effect"),
        (STOCK_TEXT + "watchdog:\nwatchdog_old: {overlap: 0.1}", "`overlap` has no effect"),
        (STOCK_TEXT + "notes:\n  by: me\n  watchdog: {overlap: 0.01}", "`watchdog` has no effect"),
        (STOCK_TEXT.replace("payload: 0.0", "payload: 1.5"), "1.5 kg"),
        (STOCK_TEXT.replace("zero_correction: 0.0", "zero_correction: 0.5", 1), "unlikely 29°"),
    ],
    ids=range(5),
)
def test_what_may_be_meant_loads_with_a_warning(loaded, caplog, text, warning):
    loaded(text)
    assert warning in caplog.text


def test_each_limit_of_the_watchdog_has_a_plausible_range():
    assert set(WATCHDOG_LIMITS) == {field.name for field in fields(WatchdogLimits)}


def test_saving_keeps_a_users_sections_as_they_were_typed(loaded, tmp_path):
    typed = "# The shelf!\nwatchdog:\n  tool_speed: 0.50  # slow\n\nmine:\n- 1.10\n# odd\n- 0010\n"
    profile = loaded(STOCK_TEXT + typed + "a: &same [1]\nb: *same\n")
    save_profile(tmp_path / "file.yaml", replace(profile, payload=0.1))
    assert typed in (tmp_path / "file.yaml").read_text()
    assert load_profile(tmp_path / "file.yaml").sections == profile.sections


def test_a_new_fit_inherits_the_sections_of_both_profiles_and_stops_at_a_damaged_one(tmp_path):
    given, out = tmp_path / "given.yaml", tmp_path / "out.yaml"
    given.write_text(STOCK_TEXT + "notes: mine\n")
    out.write_text(STOCK_TEXT + "watchdog: {tool_speed: 0.5}\n")
    assert set(earlier_profile(given, out, virtual=False).sections) == {"notes", "watchdog"}
    out.write_text(STOCK_TEXT + "Watchdog: {tool_speed: 0.5}\n")
    with pytest.raises(ProfileError, match="Watchdog"):
        earlier_profile(None, out, virtual=False)


BALL = "obstacles:\n- shape: sphere\n  position: [0.2, 0, 0]\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (BALL + "radius: 0.02", "`radius` at the wrong indentation"),
        (BALL + "  radius: 0.02\n  table: 0.01", "`table` at the wrong indentation"),
        ("obstacle: []", "use obstacles"),
        ("obstacles: {}", "must be a list"),
        (BALL + "  radius: 20", "lengths are in metres"),
    ],
)
def test_a_slip_in_a_scene_is_named(loaded, text, message):
    with pytest.raises(SceneError, match=message):
        loaded(text, load_scene)


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        ("table: -2", "table, at -2 m, is out of reach"),
        (BALL.replace("0.2", "2") + "  radius: 0.02", "out of the arm's reach"),
        (BALL + "  radius: 0.02\n  rpy: [0, 0, 5]", "write `rpy_deg`"),
    ],
)
def test_a_scene_that_guards_nothing_loads_with_a_warning(loaded, caplog, text, warning):
    loaded(text, load_scene)
    assert warning in caplog.text
