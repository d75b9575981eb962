"""Teleoperation between two virtual arms in lock-step, judged by the truth of both."""

import math
from typing import Any, NamedTuple

import numpy as np

from so101.tasks.laws import observing
from so101.tasks.teleop import teleoperate
from so101.trials.virtual import virtual_session
from so101_controllers.laws.touch.stability import WORKING_POSE
from so101_controllers.targets.basic import QuinticMove
from so101_description.model.dynamics import ArmModel
from so101_description.robot import Matrix, Vector
from so101_description.servo.profile import LEADER_GEARS, Profile
from so101_hardware.virtual import Hand, LockStepPort, VirtualArm, World, named_arm, named_build

LEADER_SUPPLY = 5.0  # [V]
DROP, LETS_GO = 0.07, 4.0  # [m] by which the hand of `against_a_wall` goes down, and [s]


class Led(NamedTuple):
    """A row for each of the follower's cycles."""

    time: Vector
    leader: Matrix  # [rad]
    follower: Matrix
    force: Matrix  # [N] on the follower's tool
    goal: Matrix  # the follower's


def lifelike_leader(
    start: Vector, gears: Vector | float = LEADER_GEARS, seed: int = 0
) -> VirtualArm:
    """Lifelike motors behind a leader's lighter gears, on a leader's supply. No hand is on it."""
    true, mechanics = named_build("lifelike", seed=seed)
    true = true.with_gears(gears)
    return VirtualArm(None, true, start=start, mechanics=mechanics, voltage=LEADER_SUPPLY)


def against_a_wall(
    leader: VirtualArm, arm: str, profile: Profile | None, stiffness: float, **options: Any
) -> tuple[Led, Matrix]:
    """A hand of that `stiffness` [N/m] leads the follower's fingers 2 cm into a rigid table.

    It lets go at LETS_GO. Its force [N] on the leader in each physics step is returned second.
    """
    tool, felt = ArmModel().tool_position(WORKING_POSE), []
    world = World(tool[2] - DROP + 0.02, table_stiffness=math.inf)
    down = QuinticMove(np.zeros(3), np.array([0.0, 0.0, -DROP]), 1.0)
    damping = min(0.025 * stiffness, Hand.damping)  # more would outrun the physics step
    leader.add(
        Hand(lambda t: down.sample(t - 1.0).position, 0.0, LETS_GO, None, stiffness, damping)
    )
    leader.add(lambda plant, time: felt.append(plant.tool_force.copy()) if time < LETS_GO else None)
    follower = named_arm(arm, start=WORKING_POSE, world=world)
    return lead(leader, follower, LETS_GO + 3.0, profile, **options), np.array(felt)


def lead(
    leader: VirtualArm,
    follower: VirtualArm,
    duration: float,
    profile: Profile | None = None,
    **options: Any,
) -> Led:
    """`options` are those of `teleoperate`. Times are the leader's."""
    rows = []

    def note(*_: object) -> None:
        truth = follower.truth()
        rows.append((leader.time, leader.true_position(), truth.position, truth.tool_force))

    with virtual_session(follower, profile) as session, observing(session, note):
        port = LockStepPort(leader)
        teleoperate(session, port, leader.calibration, 0.0, duration, record=True, **options)
        assert session.run is not None
        goal = session.run.log.column("goal")
    time, led, followed, force = map(np.array, zip(*rows[-len(goal) :], strict=True))
    return Led(time, led, followed, force, goal)
