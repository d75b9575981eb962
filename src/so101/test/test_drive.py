"""A virtual LeKiwi on paths, judged by the simulator's truth."""

import math
import runpy
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pytest

from so101 import CancelledError, FaultError, Robot, So101Error, connect, load_profile
from so101.tasks.calibrate_base import calibrate_base
from so101.tasks.drive import drive, plan_drive
from so101.tasks.rehearsal import lend_an_imu
from so101.trials.driving import Filming, Tape, Trail, with_front_camera
from so101.trials.laps import LAPS, differential_stray, markers_around
from so101.trials.virtual import virtual_session
from so101_description.model.wheels import wheels_of
from so101_description.servo.profile import stock_profile
from so101_estimation.camera.markers import MarkerFinder
from so101_hardware.feetech import registers
from so101_hardware.virtual import Running, named_arm

EXACT = Running(radius_error=0.0, distance_error=0.0, slip=0.0)
CORNER = "x,y\n0,0\n0.3,0\n0.3,0.2\n"


@contextmanager
def kiwi(profile=None, **options):
    robot = named_arm("typical", model="lekiwi", **options)
    with virtual_session(robot, profile) as session:
        yield robot.base, session


def follow(session, path, **how):
    """The run, and its true poses."""
    trail = Trail(session)
    driven = drive(session, plan_drive(session, path, 0.26, **how))
    return driven, trail.at(driven.began + driven.time)


@pytest.fixture
def corner(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("corner.csv").write_text(CORNER)
    return "corner.csv"


@pytest.mark.parametrize(("lap", "face"), [("oval", True), ("eight", False), ("square", True)])
def test_with_true_wheels_it_strays_less_than_the_published_16_mm(lap, face):
    with kiwi(running=EXACT) as (_, session):
        course = plan_drive(session, LAPS[lap])
        driven, truth = follow(session, LAPS[lap], face=face)
    assert driven.max_cm < 0.8 and course.strays(truth).max() < 0.016
    assert driven.time[-1] < 45 and np.abs(driven.pose[-1, :2]).max() < 0.002


@pytest.mark.parametrize("lap", LAPS)
def test_a_differential_drive_beats_both_fixed_look_aheads(lap):
    far, near, ours = (differential_stray(LAPS[lap], 0.4, look) for look in (0.25, 0.1, None))
    assert ours < near < far and ours < 0.016


@pytest.mark.parametrize(
    ("path", "end"),
    [
        ([(0.2, -0.1)], (0.2, -0.1, 0.0)),
        ([(0.0, 0.0)], (0.0, 0.0, 0.0)),
        ([(0, 0, 0), (0, 0, 2.0), (0, 0, -2.0)], (0.0, 0.0, 2 * math.pi - 2.0)),
        ([(0, 0), (0.3, 0), (0.3, 0), (0, 0)], (0.0, 0.0, 0.0)),
    ],
    ids=["a place", "where it is", "a turn on the spot", "out and back"],
)
def test_odd_paths_are_driven_to_their_end(path, end):
    with kiwi(running=EXACT) as (_, session):
        _, truth = follow(session, path)
    assert truth[-1] == pytest.approx(end, abs=0.015)
    assert truth[:, 0].max() > np.max(path, axis=0)[0] - 0.015


def test_the_length_that_is_told_counts_the_way_to_the_start():
    with kiwi() as (_, session):
        assert plan_drive(session, [(3.0, 4.0), (3.5, 4.0)]).length == pytest.approx(5.5, abs=0.005)


@pytest.mark.parametrize(
    ("path", "cause"), [([(0.3, 0.2, 90)], "like degrees"), ([(0, 0), (math.nan, 0)], "row 1.*nan")]
)
def test_bad_rows_from_a_script_are_refused(path, cause):
    with kiwi() as (_, session), pytest.raises(So101Error, match=cause):
        plan_drive(session, path)


def test_calibration_finds_the_wheels():
    with kiwi(running=Running(0.02, 0.04), seed=3) as (base, session):
        tape = Tape(session)
        fit = calibrate_base(session, 1.5, tape.prepare, tape.measure)
    assert np.abs(base.wheels.radii / 0.05 - 1).max() > 0.008
    assert fit.wheels.radii == pytest.approx(base.wheels.radii, rel=0.004)
    assert fit.wheels.distance == pytest.approx(base.wheels.distance, rel=0.004)
    assert fit.miss < 0.1 * fit.miss_before


def test_gyro_and_markers_keep_it_within_3_cm_for_five_laps():
    pytest.importorskip("cv2", reason="needs the 'camera' extra")
    profile, path = with_front_camera(stock_profile(model="lekiwi")), np.tile(LAPS["oval"], (5, 1))
    with kiwi(profile) as (base, session):
        lend_an_imu(session)
        Filming(session, MarkerFinder(profile, markers := markers_around(path)), markers)
        driven, truth = follow(session, path, face=True)
        assert session.tracker.localiser.gyro_bias == pytest.approx(base._imu.bias[2], abs=0.002)
    after_a_lap = (driven.pose - truth)[len(truth) // 5 :, :2]  # one marker alone tells less
    assert np.linalg.norm(after_a_lap, axis=1).max() < 0.03
    assert math.dist(driven.odometry[-1, :2], truth[-1, :2]) > 0.2


def test_a_marker_that_was_moved_is_named_and_not_believed(caplog):
    pytest.importorskip("cv2", reason="needs the 'camera' extra")
    profile, true = with_front_camera(stock_profile(model="lekiwi")), markers_around(LAPS["oval"])
    told = {**true, 1: true[1]._replace(position=np.add(true[1].position, (0.5, 0.0, 0.0)))}
    with kiwi(profile) as (_, session):
        lend_an_imu(session)
        Filming(session, MarkerFinder(profile, told), true)
        driven, truth = follow(session, np.tile(LAPS["oval"], (2, 1)), face=True)
    assert np.linalg.norm((driven.pose - truth)[len(truth) // 2 :, :2], axis=1).max() < 0.03
    assert "Marker 1 is not seen where" in caplog.text


@pytest.mark.parametrize(("slope", "start"), [(-0.6, None), (0.5, None), (-0.4, "ready")])
def test_with_an_imu_it_stops_before_it_tips_and_may_then_back_off(slope, start):
    with kiwi(running=Running(ramp=(0.3, slope), friction=1.2), start=start) as (base, session):
        if start:
            session.hold(2.0)
        lend_an_imu(session)
        with pytest.raises(FaultError, match="could tip"):
            follow(session, [(1.0, 0.0)])
        session.reset()
        until = session.arm.port.now() + 1.0
        session.wait(lambda: session.arm.port.now() > until)
        assert math.radians(2) < base.tilt < math.radians(15) and base.speed < 0.002
        assert session.tracker.state.tilt == pytest.approx(base.tilt, abs=math.radians(2))
        if slope > 0:
            follow(session, [(0.0, 0.0)])
            assert base.tilt < math.radians(1)


def test_without_one_the_same_slope_tips_it():
    with (
        suppress(So101Error),
        kiwi(running=Running(ramp=(0.3, -0.4), friction=1.2), start="ready") as (base, session),
    ):
        session.hold(2.0)
        session.arm.base.watchers.append(lambda _: "it has tipped" * (base.tilt > 1.0))
        follow(session, [(1.0, 0.0)])
    assert base.tilt > 1.0


def test_a_hard_stop_with_the_arm_stretched_out_does_not_tip_it():
    with kiwi() as (base, session):
        tilts = []
        session.arm.base.watchers.append(lambda _: tilts.append(base.tilt) or "")
        session.move_to(np.zeros(6))
        session.wait(lambda: session.arm.base.drive((0.3, 0.0, 0.0)) or base.pose[0] > 0.1)
        assert base.speed == pytest.approx(0.12, abs=0.01)
        session.arm.hold("a stop")
        session.hold(1.0)
    assert max(tilts) < math.radians(2)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda rates, felt: (rates * (1, 1, -1), felt), "gyro and the wheels disagree"),
        (lambda rates, felt: (rates, felt * (1, -1, -1)), "z up"),
        (lambda rates, felt: (rates, felt / 9.81), "feels 0 and 9.81"),
    ],
    ids=["mirrored", "upside down", "in g"],
)
def test_an_imu_that_is_wrong_is_named(damage, cause):
    with pytest.raises(So101Error, match=cause), kiwi() as (base, session):

        def read(_):
            time, *values = base.read_imu()
            session.tracker.add_imu(time, *damage(*values))

        session.arm.base.watchers.insert(0, read)
        follow(session, [(0, 0, 3.0)])
    assert abs(base.pose[2]) < 0.6


def test_the_command_writes_a_report_and_a_trail_that_it_can_drive_again(so101, corner):
    done = so101("drive", corner, "--virtual-imu", "--record", "trail.csv", "--json").json
    assert done["virtual"] and done["max_cm"] < 0.8 and done["true_max_cm"] < 1.0
    assert done["true_pose"] == pytest.approx([0.3, 0.2, 0.0], abs=0.01)
    page = Path(done["report"]).read_text(encoding="utf-8")
    assert page.count("<img") == 2 and "No real arm was measured" in page
    assert so101("drive", "trail.csv", "--json").json["pose"] == pytest.approx(
        done["pose"], abs=0.01
    )


@pytest.mark.parametrize(
    ("text", "words", "cause"),
    [
        ("x,y\n0,0\n300,0\n", (), "x_mm"),
        (CORNER, ("--model", "so101"), "has no wheels"),
        (CORNER, ("--speed", "200"), "m/s"),
        (CORNER, ("--speed", "nan"), "m/s"),
        (CORNER, ("--out", "corner.csv"), "would overwrite"),
        (CORNER, ("--markers", "corner.csv"), "no column 'id'"),
        ("x,y\n0,0\n20,0\n", ("--laps", "100"), "split it"),
    ],
)
def test_bad_input_moves_nothing(so101, desk, corner, text, words, cause):
    robot = desk.plug("/dev/kiwi", named_arm("typical", model="lekiwi", trace=True))
    Path(corner).write_text(text)
    refused = so101("drive", corner, "--port", "/dev/kiwi", "--yes", *words)
    assert refused.code == 1 and cause in refused.err and not robot.writes()
    assert Path(corner).read_text() == text


def test_a_run_that_a_fault_ends_still_has_its_report(so101, desk, corner):
    robot = desk.plug("/dev/kiwi", named_arm("typical", model="lekiwi"))
    robot.at(1.5, lambda: robot.silence("base_back_wheel"))
    failed = so101("drive", corner, "--port", "/dev/kiwi", "--yes")
    assert failed.code == 1 and "base_back_wheel stopped answering" in failed.err
    assert "The run ended early" in Path("corner-drive.html").read_text(encoding="utf-8")


def test_an_owner_types_what_the_tape_shows(so101, desk, corner, monkeypatch):
    robot = desk.plug("/dev/kiwi", named_arm("typical", model="lekiwi", running=Running(0.02)))
    marks, slips = [], ["3 mm 4"]

    def ask(prompt, skippable):
        x, y, yaw = robot.base.pose
        marks.append((complex(x, y) - 0.125 * np.exp(1j * yaw), yaw))
        if "Mark the floor" in prompt or slips:
            return "" if "Mark the floor" in prompt else marks.pop() and slips.pop()
        way = 100 * (marks[-1][0] - marks[-2][0]) * np.exp(-1j * marks[-2][1])
        typed = f"{way.real:.1f} {way.imag:.1f}" if "ahead" in prompt else f"{abs(way):.1f} cm"
        return typed.replace(".", ",")

    monkeypatch.setattr("so101.cli.commands.calibrate_base.ask", ask)
    done = so101("calibrate-base", "--port", "/dev/kiwi", "--yes", "--out", "kiwi.yaml")
    assert done.code == 0 and "Give two numbers" in done.err
    assert wheels_of(load_profile("kiwi.yaml")).radii == pytest.approx(
        robot.base.wheels.radii, rel=0.004
    )


def test_setup_motors_doctor_and_release_know_the_wheels(so101, desk):
    assert so101("setup-motors", "--model", "lekiwi", "--json").json["ids"]["base_back_wheel"] == 8
    robot = desk.plug("/dev/kiwi", named_arm("typical", model="lekiwi"))
    kiwi = ("--port", "/dev/kiwi", "--model", "lekiwi", "--yes")
    wheel = robot.servo("base_left_wheel")
    wheel[registers.OPERATING_MODE], wheel[registers.GOAL_VELOCITY] = 1, 1000
    assert "they are turning" in so101("doctor", *kiwi).err
    assert so101("release", "--port", "/dev/kiwi").code == 1  # there is no yes, and no model
    assert not (wheel[registers.GOAL_VELOCITY] or wheel[registers.TORQUE_ENABLE])
    assert so101("release", *kiwi).code == 0
    robot.silence("base_right_wheel")
    assert "base_right_wheel (id 9)" in so101("doctor", *kiwi).err


def test_a_script_drives_and_stops_it():
    with connect(model="lekiwi") as robot:
        for _ in robot.ticks(10, 2.0):
            robot.drive_at(0.1, turn=0.2)
        assert robot.read_base().velocity == pytest.approx([0.1, 0.0, 0.2], abs=0.03)
        robot.stop()
        robot.sleep(0.3)
        assert np.abs(robot.read_base().velocity).max() < 0.03
        motion = robot.drive([(-1.0, 0.0)], wait=False)
        with pytest.raises(So101Error, match="busy"):
            robot.drive_at(0.1)
        robot.sleep(1.0)
        motion.cancel()
        with pytest.raises(CancelledError):
            motion.wait()
        robot.sleep(0.3)
        assert np.abs(robot.read_base().velocity).max() < 0.03
    with connect() as arm, pytest.raises(So101Error, match="has no wheels"):
        arm.drive_at(0.1)


@pytest.mark.realtime
def test_a_scripts_own_imu_is_read_and_a_lean_stops_the_base():
    felt = [(0.0, 0.0, 9.81)]
    with connect(model="lekiwi", real_time=True) as robot:
        robot.use_imu(lambda: ((0.0, 0.0, 0.0), felt[0]))
        while robot.read_base().tilt is None:
            robot.sleep(0.05)
        felt[0] = (5.0, 0.0, 8.4)
        with pytest.raises(FaultError, match="could tip"):
            robot.drive([(2.0, 0.0)])
        robot.close(park=False)


def test_the_example_brings_the_cube_back(monkeypatch):
    place, found = Robot.place, []

    def noting(robot, *arguments):
        found.extend((robot.forces().grip_force, *robot.read_base().pose))
        return place(robot, *arguments)

    monkeypatch.setattr(Robot, "place", noting)
    runpy.run_path(str(Path(__file__).parents[3] / "examples/fetch_a_cube.py"))
    assert found[0] > 1.0 and found[1:] == pytest.approx([0.0, 0.0, 0.0], abs=0.01)
