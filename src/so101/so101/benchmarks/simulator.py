"""Speed of the virtual arm and its bus in lock-step, beside MuJoCo's bare steps.

Run with `python -m so101.benchmarks.simulator`.
"""

import time

import mujoco
import numpy as np

from so101_description.robot import named_pose
from so101_description.servo.profile import ServoSettings
from so101_hardware.feetech import registers as reg
from so101_hardware.feetech.protocol import BROADCAST_ID, Instruction, frame
from so101_hardware.virtual import Cube, LockStepPort, VirtualArm, World, named_arm

PERIOD, SECONDS = 0.01, 20.0
SYNC_READ = frame(BROADCAST_ID, Instruction.SYNC_READ, bytes([56, 15, 1, 2, 3, 4, 5, 6]))
ANSWER_SIZE = 126


def sync_writes(arm: VirtualArm) -> list[bytes]:
    """One packet per cycle, for sines about the pose "ready"."""
    times = np.arange(0.0, SECONDS, PERIOD)[:, None]
    goals = arm.calibration.to_ticks(
        named_pose("ready") + 0.3 * np.sin(times * np.arange(1, 7) / 2)
    )
    packets = []
    for row in goals:
        entries = (bytes([i + 1]) + reg.GOAL_POSITION.encode(tick) for i, tick in enumerate(row))
        packets.append(frame(BROADCAST_ID, Instruction.SYNC_WRITE, b"\x2a\x02" + b"".join(entries)))
    return packets


def lock_step_cpu(arm: VirtualArm) -> float:
    """CPU time [s] for SECONDS of one sync read and one sync write per cycle."""
    arm.drive_to(named_pose("ready"), ServoSettings())
    port, packets = LockStepPort(arm), sync_writes(arm)
    began = time.process_time()
    for cycle, packet in enumerate(packets, 1):
        port.write(SYNC_READ)
        port.read(ANSWER_SIZE, PERIOD)
        port.write(packet)
        port.sleep_until(cycle * PERIOD)
    return time.process_time() - began


def bare_cpu(arm: VirtualArm) -> float:
    """CPU time [s] for SECONDS of the same model in one call of mj_step, with no servos."""
    data, began = arm.snapshot(), time.process_time()
    mujoco.mj_step(arm.model, data, round(SECONDS / arm.model.opt.timestep))
    return time.process_time() - began


def main() -> None:
    table = World(table_height=-0.1, cubes=(Cube((0.3, 0.2)),))
    cases = {
        "typical": lambda: named_arm("typical"),
        "nominal": lambda: named_arm("nominal"),
        "flexible": lambda: named_arm("flexible"),
        "table and cube": lambda: named_arm("typical", world=table),
    }
    print(f"{'arm':<16}{'× real time':>12}{'CPU ÷ bare MuJoCo':>20}")
    for name, build in cases.items():
        ours, bare = (min(cpu(build()) for _ in range(3)) for cpu in (lock_step_cpu, bare_cpu))
        print(f"{name:<16}{SECONDS / ours:>12.0f}{ours / bare:>20.1f}")


if __name__ == "__main__":
    main()
