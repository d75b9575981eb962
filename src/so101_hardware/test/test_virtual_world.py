"""What the virtual arm can touch, and the true forces that it reports."""

import math

import mujoco
import numpy as np
import pytest
from scipy.optimize import least_squares

from so101_description.clearance.scene import Box, Cylinder, Sphere
from so101_description.model.dynamics import ArmModel
from so101_description.robot import is_folded, named_pose
from so101_description.servo.profile import ServoSettings
from so101_hardware.virtual import (
    Cube,
    Faults,
    Hand,
    Mechanics,
    Push,
    SimulationError,
    VirtualArm,
    World,
    named_arm,
)

MODEL = ArmModel()
FINGERTIP = 0.0063  # [m] below the tool frame, when the gripper points down
JAWS = ("gripper_link", "moving_jaw_so101_v1_link")


def pointing_down(x, z, jaw=0.0):
    def pose(angles):
        return np.array([0.0, *angles, math.pi / 2 - sum(angles), 0.0, jaw])

    solution = least_squares(lambda a: MODEL.tool_position(pose(a))[[0, 2]] - [x, z], [0.0, 0.0])
    return pose(solution.x)


def glide(arm, begin, end, seconds, rest=0.5):
    """Lead the goal from one pose to another, with the gap that carries the weight."""
    for fraction in np.linspace(0, 1, round(seconds / 0.02)):
        goal = begin + fraction * (end - begin)
        arm.drive_to(goal + MODEL.gravity(goal) / 13.6)
        arm.advance(arm.time + 0.02)
    arm.advance(arm.time + rest)


def standing(pose, world=None, name="nominal"):
    arm = named_arm(name, start=pose, world=world)
    arm.drive_to(pose + MODEL.gravity(pose) / 13.6, ServoSettings())
    return arm


def lowest_corner(arm):
    data, pad = arm.snapshot(), arm.model.geom("fixed_pad")
    return data.geom_xpos[pad.id, 2] - np.abs(data.geom_xmat[pad.id, 6:]) @ pad.size


@pytest.mark.parametrize("stiffness", [300.0, 3e3, 2e4, 1e6])
def test_the_table_has_the_stiffness_asked_for(stiffness):
    above = pointing_down(0.22, 0.03 + FINGERTIP + 0.01, jaw=0.8)
    arm = standing(above, World(table_height=0.03, table_stiffness=stiffness))
    glide(arm, above, pointing_down(0.22, -0.01, jaw=0.8), 1.0)
    forces = []
    for _ in range(50):
        arm.advance(arm.time + 0.004)
        forces.append(arm.truth().force_from("table")[2])
    assert 2.0 < np.mean(forces) < 20.0 and np.ptp(forces) < 0.1
    assert np.mean(forces) / (0.03 - lowest_corner(arm)) == pytest.approx(stiffness, rel=0.03)


@pytest.mark.parametrize("stiffness", [300.0, 2e4, 1e6, math.inf])
def test_a_finger_slides_on_the_table_without_hopping(stiffness):
    above, pressed = pointing_down(0.22, 0.012, jaw=0.8), pointing_down(0.22, -0.02, jaw=0.8)
    arm = standing(above, World(table_height=0.0, table_stiffness=stiffness))
    glide(arm, above, pressed, 0.5)
    forces, drives = [], []
    for step in range(1000):
        goal = pressed + np.array([0.0004 * step, 0, 0, 0, 0, 0])  # about 4 cm/s
        if step % 5 == 0:
            arm.drive_to(goal + MODEL.gravity(goal) / 13.6)
        arm.advance(arm.time + 0.002)
        truth = arm.truth()
        forces.append(truth.force_from("table")), drives.append(truth.drive)
    sliding = np.array(forces[500:])
    jumps = np.abs(np.diff(sliding[:, 2])) / sliding[:, 2].min()
    # A rigid table has no spring to filter the drive, which moves in whole ticks of 0.021 N m. A
    # step of two ticks shows at once, as up to 8.2 % of the force; the other steps stay under 5 %.
    two_ticks = np.abs(np.diff(drives[500:], axis=0)).max(axis=1) > 0.03
    assert (jumps < np.where(two_ticks & math.isinf(stiffness), 0.09, 0.05)).all()
    assert np.hypot(*sliding[:, :2].T) / sliding[:, 2] == pytest.approx(0.3, rel=0.02)


def test_true_forces_and_torques_agree_through_the_jacobian():
    above = pointing_down(0.22, 0.02, jaw=0.8)
    arm = standing(above, World(table_height=0.0, table_stiffness=math.inf))
    glide(arm, above, pointing_down(0.22, -0.03, jaw=0.8), 0.5)
    arm.add(Push([0.5, 0.2, 0.0], ramp=0.0))
    arm.advance(arm.time + 0.3)
    truth = arm.truth()
    np.testing.assert_allclose(
        truth.tool_force, truth.force_from("table") + np.array([0.5, 0.2, 0])
    )
    np.testing.assert_allclose(truth.tool_pose, MODEL.tool_pose(truth.position), atol=1e-6)
    moment = sum(np.cross(c.point - truth.tool_position, c.force) for c in truth.contacts)
    expected = MODEL.tool_jacobian(truth.position).T @ np.concatenate([truth.tool_force, moment])
    np.testing.assert_allclose(truth.external_torque, expected, atol=1e-3)
    assert truth.tool_force[2] > 2.0


@pytest.mark.parametrize(("name", "seconds"), [("nominal", 60.0), ("flexible", 5.0)])
def test_the_jaws_lift_a_cube_and_hold_it_without_creep(name, seconds):
    low, high = pointing_down(0.22, 0.014, jaw=0.6), pointing_down(0.22, 0.08, jaw=0.6)
    centre = (MODEL.tool_pose(low) @ [-0.0165, 0, 0, 1])[:2]
    arm = standing(low, World(table_height=0.0, cubes=(Cube(tuple(centre)),)), name)
    opened = low.copy()
    low[5] = high[5] = 0.05
    glide(arm, opened, low, 0.6)
    glide(arm, low, high, 1.0, rest=2.0)

    def cube_in_tool():
        truth = arm.truth()
        return np.linalg.solve(truth.tool_pose, truth.cubes["cube"][:, 3])

    gripped = cube_in_tool()
    arm.advance(arm.time + seconds)
    truth = arm.truth()
    assert truth.cubes["cube"][2, 3] > 0.06
    assert np.linalg.norm(cube_in_tool() - gripped) < 0.0002
    assert truth.force_from("cube")[2] == pytest.approx(-0.05 * 9.81, rel=0.02)
    assert all(2.0 < truth.normal_force(jaw, "cube") < 30.0 for jaw in JAWS)
    high[5] = 0.8
    glide(arm, high, high, 0.1, rest=1.0)
    assert arm.truth().cubes["cube"][2, 3] == pytest.approx(0.0125, abs=0.001)


@pytest.mark.parametrize(
    "shape",
    [
        Box("thing", (0.33, -0.15, 0.23), (0.1, 0.05, 0.1), rpy=(0, 0, -0.3)),
        Sphere("thing", (0.33, -0.15, 0.23), 0.04),
        Cylinder("thing", (0.33, -0.15, 0.15), 0.03, 0.3),
    ],
)
def test_an_obstacle_stops_the_arm(shape):
    arm = standing(np.zeros(6), World(obstacles=(shape,)))
    glide(arm, np.zeros(6), np.array([0.5, 0, 0, 0, 0, 0]), 0.6)
    truth = arm.truth()
    assert truth.position[0] < 0.42 and truth.external_torque[0] < -0.5
    assert truth.force_from("thing")[1] > 2.0


def test_a_hand_moves_the_tool_and_feels_the_servos_stiffness():
    arm = standing(named_pose("ready"))
    arm.advance(0.5)
    before = arm.truth().tool_position
    arm.add(Hand(lambda time: [0, min(0.03 * time, 0.03), 0], duration=1.5, axis=[0, 2, 0]))
    arm.advance(1.9)
    truth = arm.truth()
    moved = (truth.tool_position - before)[1]
    assert 0.02 < moved < 0.03
    np.testing.assert_allclose(truth.tool_force, [0, 2000 * (0.03 - moved), 0], atol=0.01)
    arm.advance(2.1)
    assert not arm.truth().tool_force.any()


def test_links_collide_only_when_asked_to_and_never_when_folded():
    into_the_base = np.array([0.0, 0.3, 1.6, 1.6, 0.0, 0.0])
    for self_contact in (False, True):
        arm = VirtualArm(world=World(self_contact=self_contact))
        assert not arm.truth().contacts
        arm.drive_to(into_the_base, ServoSettings(acceleration=20))
        arm.advance(2.5)
        assert bool(arm.truth().contacts) == self_contact


@pytest.mark.parametrize("height", [-0.01, 0.0, 0.03])
def test_a_folded_arm_starts_lying_on_the_table(height):
    arm = VirtualArm(world=World(table_height=height, cubes=(Cube((0.3, 0.1)),)))
    first = arm.truth()
    arm.advance(0.5)
    assert is_folded(first.position) and first.position[3] > 0.3
    np.testing.assert_allclose(arm.true_position(), first.position, atol=0.002)
    assert arm.truth().normal_force("cube", "table") == pytest.approx(0.05 * 9.81, rel=0.01)


def test_a_camera_can_be_added_and_follows_its_link():
    def add_camera(spec):
        spec.body("gripper_frame_link").add_camera(name="wrist")

    arm = standing(named_pose("ready"), World(customise=add_camera))
    arm.advance(0.2)
    data = arm.snapshot()
    mujoco.mj_camlight(arm.model, data)
    np.testing.assert_allclose(data.camera("wrist").xpos, arm.truth().tool_position)


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda: World(cubes=(Cube((0.2, 0.0)),)), "needs a table"),
        (lambda: World(table_height=math.nan), "table's height"),
        (lambda: World(0.0, table_stiffness=0.0), "table's stiffness"),
        (lambda: World(0.0, cubes=(Cube((0.2, 0.0)), Cube((0.3, 0.0)))), "different names"),
        (lambda: VirtualArm(world=World(0.0, cubes=(Cube((0.3, 0), name="table"),))), "table"),
        (lambda: Mechanics(backlash=1.0), "backlash"),
        (lambda: Faults(lost=2.0), "lost"),
        (lambda: named_arm("rusty"), "choose from typical"),
        (lambda: VirtualArm(start=[0, 0]), "6 angles"),
        (lambda: VirtualArm(start="zero", world=World(table_height=0.25)), "overlap by"),
    ],
)
def test_what_cannot_be_built_is_refused(build, cause):
    with pytest.raises(SimulationError, match=cause):
        build()
