"""The trials of touch that the tests and the benchmark share."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from so101.tasks import press as pressing
from so101.tasks.grip import close_gripper
from so101.tasks.touch import DOWN, guarded_move, straight
from so101.trials.contact_bench import Bench, Trace, above_table, pose_at
from so101_controllers.laws.touch.grasp import squeeze_for
from so101_controllers.targets.basic import Chain, HoldTarget
from so101_description.clearance.checks import Clearance
from so101_description.model.dynamics import ArmModel
from so101_description.robot import ARM, GRIPPER, SO101, Vector
from so101_hardware.virtual import Cube, Hand, Push, World
from so101_hardware.virtual.world import HARD_TABLE

REACH = 0.25  # [m] of the tool from the base's origin
PUSH, PUSH_SPEED = 0.03, 0.01  # [m], [m/s]
WIPING_FORCE = 3.0  # [N]
X, Y, Z = np.eye(3)


def working_pose() -> Vector:
    return pose_at(REACH, 0.0, 0.1, tilt=math.radians(60))


def workspace_poses() -> list[Vector]:
    """Near and low, stretched out, high up, and to one side."""
    places = (
        (0.15, 0.0, 0.03, 1.5),
        (0.44, 0.0, 0.15, 0.0),
        (0.2, 0.0, 0.38, -0.6),
        (0.1, -0.3, 0.05, 0.7),
    )
    return [pose_at(*place) for place in places]


def push(
    bench: Bench,
    law: str,
    axis: Vector,
    gains: Mapping[str, float] | None = None,
    release: bool = True,
) -> Trace:
    """A hand pushes the tool 3 cm along `axis` and lets it back, at 1 cm/s."""
    with bench.trial(law, working_pose(), gains) as trial:
        turn = PUSH / PUSH_SPEED
        hand = Hand(lambda t: axis * PUSH_SPEED * (turn - abs(turn - t)), axis=axis)
        loose = trial.arm.mechanics.gear_play or trial.arm.profile.joints.geared.any()
        if not loose:  # on a loose link, this firm a hand diverges
            hand.stiffness, hand.damping = 20_000.0, 60.0  # so that the tool goes the whole way
        trial.arm.add(hand)
        if not trial.session.controller.law.corrects:
            trial.session.watchdog = None  # which would take the hand for a collision
        stay = HoldTarget(trial.session.position, (1 + release) * turn)
        return trial.trace(lambda: trial.session.follow(stay, record=False))


def guiding_forces(bench: Bench, axis: Vector) -> list[float]:
    """[N] The most that a 3 cm push needs, breaking away included: with guide, and with direct."""
    traces = (push(bench, law, axis, release=False) for law in ("guide", "direct"))
    return [float((trace.force @ axis).max()) for trace in traces]


def breakaway(bench: Bench, axis: Vector) -> float:
    """[N] At which a force that grows by 1 N/s has moved a resting `impedance` by 0.5 mm."""
    with bench.trial("impedance", working_pose()) as trial:
        trial.arm.add(Push(4.0 * axis, ramp=4.0))
        trace = trial.trace(lambda: trial.session.hold(4.0))
    moved = np.linalg.norm(trace.tool - trace.tool[0], axis=1) > 0.0005
    return float(trace.force[moved.argmax()] @ axis)


def felt_in_free_motion(bench: Bench) -> float:
    """[N] RMS of the estimated vertical force, on the way down at 2 cm/s with nothing there."""
    with bench.trial("impedance", start := above_table(REACH, 0.0, 0.05)) as trial:
        line = straight(trial.session, start, -0.05 * Z, 0.02)
        felt = trial.trace(lambda: trial.session.follow(line)).felt[20:-20, 2]
    return float(np.sqrt(np.mean(felt**2)))


def kick(bench: Bench, law: str, gains: Mapping[str, float] | None = None) -> Trace:
    """Shove the tool with 6 N for 0.3 s. The trace is the third second after that."""
    with bench.trial(law, working_pose(), gains) as trial:
        trial.arm.add(Push((3.0, 4.0, -3.0), duration=0.3))
        trial.session.hold(2.3)
        return trial.trace(lambda: trial.session.hold(1.0))


class Rendered(NamedTuple):
    stiffness: float  # [N/m] the mean of the slopes of the push and of the release
    hysteresis: float  # [N] the mean distance between the two


def rendered(trace: Trace, axis: Vector) -> Rendered:
    travel, force = (trace.tool - trace.tool[0]) @ axis, trace.force @ axis
    halves = np.array_split(np.arange(len(travel)), 2)
    # Friction turns round in the first tenth of each way, which would pass for stiffness.
    inner = [half[np.abs(travel[half] / PUSH - 0.5) < 0.4] for half in halves]
    out, back = (np.polyfit(travel[rows], force[rows], 1) for rows in inner)
    return Rendered(0.5 * (out[0] + back[0]), float(np.polyval(out - back, 0.5 * PUSH)))


def press(
    bench: Bench,
    table_stiffness: float = HARD_TABLE,
    law: str = "impedance",
    gains: Mapping[str, float] | None = None,
) -> Trace:
    """Aim the fingertips 20 mm into the table. The trace is the 2 s after 1 s of settling."""
    world = World(table_height=0.0, table_stiffness=table_stiffness)
    with bench.trial(law, start := above_table(REACH, 0.0, 0.01), gains, world) as trial:
        down = straight(trial.session, start, -0.03 * Z, 0.02)
        aim = down.sample(math.inf).position
        trial.session.follow(Chain([down, HoldTarget(aim, 1.0)]))
        return trial.trace(lambda: trial.session.follow(HoldTarget(aim, 2.0)))


def wipe(
    bench: Bench, axis: Vector, table_height: float, gains: Mapping[str, float] | None = None
) -> Trace:
    """Press with 3 N on a table that is taken to be at z = 0, and wipe 10 cm and back."""
    x, y, _ = np.array([0.23, 0.0, 0.0]) - 0.05 * axis
    world = World(table_height=table_height)
    with bench.trial("hybrid", start := above_table(x, y, 0.02), gains, world) as trial:
        session = trial.session
        law = session.controller.law
        law.gains = law.gains.updated({"force_z": -WIPING_FORCE})
        down = straight(session, start, -0.02 * Z, 0.01)
        session.follow(Chain([down, HoldTarget(on_table := down.sample(math.inf).position, 0.5)]))
        out = straight(session, on_table, 0.1 * axis, 0.03)
        back = straight(session, out.sample(math.inf).position, -0.1 * axis, 0.03)
        return trial.trace(lambda: session.follow(Chain([out, back])))


def wiping_error(trace: Trace) -> float:
    """[N] RMS, from the first instant of the wipe to the last."""
    return float(np.sqrt(np.mean((trace.force[:, 2] - WIPING_FORCE) ** 2)))


def pen_down(bench: Bench, force: float = 1.0, x: float = REACH) -> tuple[float, float]:
    """[N] The peak at any step of the physics, and the median in contact, of `so101 press`."""
    with bench.trial("pd", above_table(x, 0.0, 0.04), world=World(table_height=0.0)) as trial:
        forces = []
        trial.arm.add(lambda plant, _: forces.append(plant.truth().tool_force[2]))
        pressing.press(trial.session, force, (x, 0.0), duration=1.0)
    return float(max(forces)), float(np.median([each for each in forces if each > 0.0]))


class Found(NamedTuple):
    error: float  # [m] of the height found; NaN if the table was missed
    peak: float  # [N] at any step of the physics


def find_table(bench: Bench, x: float = REACH, table_stiffness: float = HARD_TABLE) -> Found:
    """A guarded move at 2 cm/s, from 3 cm above the table."""
    world = World(table_height=0.0, table_stiffness=table_stiffness)
    with bench.trial("pd", above_table(x, 0.0, 0.03), world=world) as trial:
        forces = []
        trial.arm.add(lambda plant, _: forces.append(np.linalg.norm(plant.truth().tool_force)))
        touch = guarded_move(trial.session, DOWN, 0.06)
        peak = float(max(forces))
    return Found(Clearance().lowest_point(touch.joints) if touch else math.nan, peak)


def drift(bench: Bench, pose: Vector, seconds: float = 30.0) -> float:
    """[rad] The most that any joint moves under `guide`, left alone from the instant it starts."""
    with bench.trial("pd", pose) as trial:
        before = trial.arm.true_position()
        trial.session.controller.use("guide")
        trial.session.follow(HoldTarget(pose, seconds), record=False)
        return float(np.abs(trial.arm.true_position() - before)[ARM].max())


class Carried(NamedTuple):
    width: float  # [m] as reported
    held: bool  # as reported, at the end
    asked: float  # [N]
    squeeze: float  # [N] of the moving pad, once the grip is reported
    lift: float  # [m] of the cube, at the end
    slip: float  # [m] of the cube while it was held up
    load: float  # the jaw's highest duty meanwhile, 0 to 1
    alarms: int


def carry(bench: Bench, seconds: float = 60.0, mass: float = 0.05, size: float = 0.025) -> Carried:
    """Grip a cube with the squeeze that its weight needs, lift it 5 cm and hold it."""
    start = pose_at(0.22, 0.0, 0.012, jaw=0.5)
    tool = ArmModel().tool_pose(start)
    x, y, _ = tool[:3, 3] - tool[:3, 0] * (0.5 * size + 0.0005)
    placed = Cube((x, y), size, mass, yaw=math.atan2(tool[1, 0], tool[0, 0]))
    with bench.trial("pd", start, world=World(table_height=0.0, cubes=(placed,))) as trial:
        session, readings = trial.session, []
        grip = close_gripper(session, squeeze_for(mass, safety=3.0))
        squeeze = trial.arm.truth().normal_force(SO101.jaw_link, "cube")
        session.follow(straight(session, session.position, 0.05 * Z, 0.05))
        session.hold(0.5)
        before = trial.arm.truth().cubes["cube"][:3, 3]
        session.observers.append(lambda estimate, *_: readings.append(estimate.reading))
        session.follow(HoldTarget(session.position, seconds), record=False)
        after = trial.arm.truth().cubes["cube"][:3, 3]
    return Carried(
        grip.width,
        grip.holds,
        grip.force,
        squeeze,
        after[2] - 0.5 * size,
        math.dist(before, after),
        max(abs(reading.load[GRIPPER]) for reading in readings),
        sum(bool(reading.alarms.any()) for reading in readings),
    )
