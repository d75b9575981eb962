"""A simulated hour of wild goals and random faults, scored by the simulator's true state.

    python -m so101.benchmarks.endurance [SECONDS [SEED]]

An operator mends each fault after a moment, resets the guard and carries on.
"""

import gc
import sys
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from so101_description.errors import So101Error
from so101_description.robot import ARM, JOINT_COUNT, TICK, Vector, named_pose
from so101_hardware.arm import Arm
from so101_hardware.feetech import registers
from so101_hardware.guard import GuardState
from so101_hardware.virtual import Faults, LockStepPort, Push, VirtualArm, random_arm

PERIOD, EPISODE = 0.02, 3.0  # [s] a cycle; from one mishap to the next
LONGEST_LEAD = 0.125  # [s] lag and dead time; a goal is also half a period old on average
MISHAP_TIME = 0.8  # [s]
WIRE = Faults(lost=0.01, corrupt=0.01, late=0.002, lost_requests=0.002)
SPREAD = np.array([1.9, 1.2, 1.4, 1.4, 3.2, 0.8])  # [rad] of goals about `ready`, past the limits


@dataclass
class Endurance:
    broken: list[str] = field(default_factory=list)  # limits; the first hundred
    mishaps: Counter[str] = field(default_factory=Counter)
    cycles: Counter[str] = field(default_factory=Counter)  # by the guard's state
    blocks: list[int] = field(default_factory=list)  # Python's allocations, at each quarter
    top_speed: float = 0.0  # [rad/s] true, while all servos have torque
    top_temperature_c: float = 0.0


def _mishaps(robot: VirtualArm, arm: Arm, joint: int) -> dict[str, Callable[[], object]]:
    def block() -> None:
        here = float(robot.true_position()[joint])
        robot.block(joint, here - 0.05, here + 0.05)

    return {
        "none": lambda: None,
        "no goals": lambda: None,
        "NaN goals": lambda: None,
        "silent servo": lambda: robot.silence(joint),
        "reboot": lambda: robot.reboot(joint),
        "brown-out": lambda: robot.brown_out(0.1),
        "blocked joint": block,
        "push": lambda: robot.add(Push([3.0, 3.0, -3.0], duration=0.4)),
        "hot servo": lambda: robot.set_temperature(68.0, joint),
        "over-voltage": lambda: robot.set_voltage(1.2 * robot.profile.voltage),
        "emergency stop": arm.emergency_stop,
        "park": arm.park,
    }


def _mend(robot: VirtualArm, joint: int) -> None:
    robot.silence(joint, False)
    robot.block(joint)
    robot.let_go()
    robot.set_voltage(robot.profile.voltage)
    if robot.truth().temperature_c[joint] > 60.0:
        robot.set_temperature(40.0, joint)


def _broken_limit(robot: VirtualArm, arm: Arm, result: Endurance) -> str | None:
    truth, limits, calibration = robot.truth(), arm.guard.limits, robot.calibration
    result.top_temperature_c = max(result.top_temperature_c, truth.temperature_c.max())
    if truth.temperature_c.max() >= 70.0:
        return "temperature"
    if not truth.torque_on.all():
        return None  # a servo without power falls as it likes
    speed = np.abs(truth.velocity[ARM]).max()
    result.top_speed = max(result.top_speed, speed)
    goals = np.array([servo[registers.GOAL_POSITION] for servo in robot.servos])
    if ((goals < calibration.range_min) | (goals > calibration.range_max))[goals > 0].any():
        return "position"
    if any(servo[registers.STATUS] & 0x28 for servo in robot.servos):
        return "overload or over-current protection"
    return "speed" if arm.state.moving and speed > 1.1 * limits.speed else None


def endure(duration: float, seed: int = 0) -> Endurance:
    random, result = np.random.default_rng(seed), Endurance()
    robot = random_arm(seed, faults=WIRE, heating=True)
    port = LockStepPort(robot)
    arm = Arm(port)
    episodes = round(duration / EPISODE)
    for episode in range(episodes):
        with suppress(So101Error):  # it may refuse, until the next round
            arm.enable()
        joint, start = int(random.integers(JOINT_COUNT)), port.now()
        mishaps = _mishaps(robot, arm, joint)
        name = str(random.choice(list(mishaps)))
        result.mishaps[name] += 1
        goal = named_pose("ready") + SPREAD * random.uniform(-1, 1, JOINT_COUNT)
        goal = goal if episode % 3 == 0 else arm.read().position
        swing, frequency = random.uniform(0, 0.8, JOINT_COUNT), random.uniform(1, 12)
        pending: list[tuple[float, Callable[[], object]]] = [
            (EPISODE - 0.3, arm.reset),
            (1.0 + MISHAP_TIME, partial(_mend, robot, joint)),
            (1.0, mishaps[name]),
        ]
        while (time := port.now() - start) < EPISODE:
            if pending and time >= pending[-1][0]:
                pending.pop()[1]()
            reading, during = arm.read(), len(pending) == 2
            if not (during and name == "no goals"):
                wanted = goal + swing * np.sin(frequency * time)
                written = arm.write(wanted * np.nan if during and name == "NaN goals" else wanted)
                _check_goal(arm, written - reading.position, reading.velocity, result)
            result.cycles[arm.state] += 1
            if result.cycles.total() % 5 == 0 and (broken := _broken_limit(robot, arm, result)):
                result.broken = [*result.broken[:99], f"{broken} at {port.now():.2f} s ({name})"]
            port.sleep_until(start + time + PERIOD)
        if (episode + 1) % (episodes // 4) == 0:
            gc.collect()
            result.blocks.append(sys.getallocatedblocks())
    return result


def _check_goal(arm: Arm, gap: Vector, velocity: Vector, result: Endurance) -> None:
    """No gap may ask for more than 75 % duty beyond what the speed takes."""
    spare = np.abs(gap) - (LONGEST_LEAD + PERIOD / 2) * np.maximum(np.sign(gap) * velocity, 0.0)
    if arm.state is not GuardState.OFF and spare.max() > 0.75 * 250 * TICK + TICK:
        result.broken = [*result.broken[:99], f"torque at {arm.port.now():.2f} s"]


def main() -> None:
    duration = float(sys.argv[1]) if len(sys.argv) > 1 else 3600.0
    result = endure(duration, int(sys.argv[2]) if len(sys.argv) > 2 else 0)
    print(f"mishaps: {dict(result.mishaps)}")
    print(f"cycles: { ({str(state): count for state, count in result.cycles.items()}) }")
    print(f"top speed {result.top_speed:.2f} rad/s, top heat {result.top_temperature_c:.0f} °C")
    print(f"allocated blocks at each quarter: {result.blocks}")
    print(f"limits broken: {', '.join(result.broken) or 'none'}")
    sys.exit(bool(result.broken))


if __name__ == "__main__":
    main()
