"""touch, guide, spring, press and grip, as a user runs them on the virtual arm."""

import pytest

pytestmark = pytest.mark.contact


def test_touch_measures_a_table_even_without_a_profile(so101):
    result = so101("touch", "--virtual-table", 0.012, "--json").json
    assert result["table_height"] == pytest.approx(0.012, abs=0.002)
    assert result["tilt_deg"] < 2.0 and len(result["points"]) == 3


def test_touch_fails_where_there_is_no_table(so101, identified):
    outcome = so101("touch", "--at", 0.2, 0, "--lowest", 0.02, "--profile", identified)
    assert outcome.code == 1 and "nothing was met" in outcome.err


def test_track_replays_what_guide_recorded(so101, identified, tmp_path):
    path = tmp_path / "shown.csv"
    assert (
        so101("guide", "--record", path, "--profile", identified, "--json").json["range_rad"] > 0.1
    )
    assert so101("track", path, "--profile", identified, "--json").json["rms_mrad"] < 3.0


def test_spring_gives_to_the_scripted_hand(so101, identified):
    result = so101("spring", "--stiffness", 150, "--profile", identified, "--json").json
    assert result["furthest_mm"] == pytest.approx(40 * 2000 / 2150, abs=4)
    assert result["peak_force"] == pytest.approx(150 * 0.037, abs=2)


def test_press_wipes_a_table_that_it_has_to_find(so101, identified):
    result = so101(
        "press", 2, "--wipe", 0.03, 0.03, "--virtual-table", 0.02, "--profile", identified, "--json"
    ).json
    assert result["force"] == pytest.approx(2.0, abs=0.5)


def test_grip_reports_the_width_or_an_empty_jaw(so101):
    held = so101("grip", "--mass", 0.1, "--virtual-object", 0.03, "--json")
    assert held.json["state"] == "holding" and "still holding" in held.err
    assert held.json["width"] == pytest.approx(0.03, abs=0.001)
    empty = so101("grip", "--virtual-object", 0, "--json")
    assert empty.code == 1 and empty.json["state"] == "empty"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("spring", "--stiffness", 3000), "cannot render stably"),
        (("spring", "--stiffness", "nan"), "stiffness_x"),
        (("guide", "--duration", -1), "--duration"),
        (("guide", "--payload", 50), "payload"),
        (("touch", "--at", 20, 0), "cannot point down"),
        (("touch", "--speed", 2), "speed"),
        (("press", 30), "force"),
        (("press", "--wipe", 0.5, 0), "cannot go straight"),
        (("grip", "--force", 50), "cannot keep up"),
        (("grip", "--open", 30), "cannot open"),
        (("grip", "--force", 2, "--mass", 0.1), "exclude"),
    ],
)
def test_bad_input_is_refused_before_torque_goes_on(so101, monkeypatch, arguments, cause):
    monkeypatch.setattr("so101_hardware.arm.Arm.enable", lambda _: pytest.fail("torque went on"))
    outcome = so101(*arguments)
    assert outcome.code == 1 and cause in outcome.err
