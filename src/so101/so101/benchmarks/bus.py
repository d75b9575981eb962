"""Host CPU per six-servo cycle, against Feetech's SDK on the same pty.

    python -m so101.benchmarks.bus

A cycle is one sync read of registers 56 to 70, decoded, and one sync write of the goals. The
virtual arm runs in another process, so its CPU is not counted. The SDK polls the port while it
waits, so its cost grows with the wire's delay; `no wire` shows both without any port.
"""

import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

from so101.trials.ros.processes import Simulator
from so101_description.robot import SO101
from so101_hardware.arm import Arm
from so101_hardware.cycle import Cycle
from so101_hardware.feetech import registers
from so101_hardware.feetech.port import Port
from so101_hardware.feetech.protocol import Instruction
from so101_hardware.feetech.serial_port import SerialPort
from so101_hardware.setup.calibration import default_calibration
from so101_hardware.virtual import LockStepPort, VirtualArm

PERIOD, CYCLES, BATCHES = 0.005, 100, 7
FIELDS = (
    registers.PRESENT_POSITION,
    registers.PRESENT_VELOCITY,
    registers.PRESENT_LOAD,
    registers.PRESENT_VOLTAGE,
    registers.PRESENT_TEMPERATURE,
    registers.STATUS,
)
Step = Callable[[], object]


class CannedPort(LockStepPort):
    """Once `frozen`, answers each sync read at once, as the virtual arm first answered it."""

    def __init__(self) -> None:
        super().__init__(VirtualArm())
        self.frozen = False
        self._answers: dict[bytes, bytes] = {}
        self._unread = b""

    def write(self, data: bytes) -> None:
        if not self.frozen:
            super().write(data)
        elif data[4] == Instruction.SYNC_READ:
            if data not in self._answers:
                super().write(data)
                self._answers[data] = super().read(1000, PERIOD)
            self._unread = self._answers[data]

    def read(self, count: int, timeout: float = 0.0) -> bytes:
        if not self.frozen:
            return super().read(count, timeout)
        data, self._unread = self._unread[:count], self._unread[count:]
        return data

    def sleep_until(self, time: float) -> None:
        if self.frozen:
            self._now = max(self._now, time)
        else:
            super().sleep_until(time)


def driver_step(port: Port) -> Step:
    cycle = Cycle(port, default_calibration())
    goal = cycle.read_all().position
    return lambda: (cycle.read(goal), cycle.write(goal))


def guarded_step(port: Port) -> Step:
    arm = Arm(port)
    arm.enable()
    goal = arm.read().position
    return lambda: (arm.read(), arm.write(goal))


def sdk_step(handler: Any, fields: tuple[registers.Register, ...], length: int) -> Step:
    """The SDK's calls as LeRobot makes them."""
    import scservo_sdk as sdk

    packets = sdk.PacketHandler(0)
    reader = sdk.GroupSyncRead(handler, packets, registers.PRESENT_POSITION.address, length)
    writer = sdk.GroupSyncWrite(handler, packets, registers.GOAL_POSITION.address, 2)
    for servo_id in SO101.ids:
        reader.addParam(servo_id)
    goals: list[int] = []

    def step() -> None:
        if reader.txRxPacket() != sdk.COMM_SUCCESS:
            return
        values = [[reader.getData(i, f.address, f.size) for f in fields] for i in SO101.ids]
        goals[:] = goals or [row[0] for row in values]
        writer.clearParam()
        for servo_id, goal in zip(SO101.ids, goals, strict=True):
            writer.addParam(servo_id, [sdk.SCS_LOBYTE(goal), sdk.SCS_HIBYTE(goal)])
        writer.txPacket()

    return step


def cpu_us(step: Step, wait: Step) -> float:
    """CPU time of a step [µs]: the median of several batches."""

    def batch() -> float:
        total = 0.0
        for _ in range(CYCLES):
            wait()
            start = time.thread_time()
            step()
            total += time.thread_time() - start
        return 1e6 * total / CYCLES

    return median(batch() for _ in range(BATCHES))


def measure() -> dict[str, tuple[float, float]]:
    """By client: [µs] on the pty, and with no wire."""
    import scservo_sdk as sdk

    def on_pty(step: Step) -> float:
        return cpu_us(step, lambda: time.sleep(PERIOD / 2))

    def without_wire(port: CannedPort, step: Step) -> float:
        port.frozen = True
        return cpu_us(step, lambda: port.sleep_until(port.now() + 2 * PERIOD))

    results = {}
    with TemporaryDirectory() as folder, Simulator(Path(folder), watched=False) as sim:
        for name, fields, length in (("SDK", FIELDS, 15), ("SDK, position only", FIELDS[:1], 2)):
            handler, port = sdk.PortHandler(sim.port), CannedPort()
            handler.openPort()
            wired = on_pty(sdk_step(handler, fields, length))
            handler.closePort()
            handler.clearPort, handler.readPort = lambda: None, port.read
            handler.writePort = lambda data, port=port: port.write(bytes(data)) or len(data)
            results[name] = wired, without_wire(port, sdk_step(handler, fields, length))
        for name, make in (("driver", driver_step), ("driver and guard", guarded_step)):
            with closing(SerialPort(sim.port)) as line:
                wired = on_pty(make(line))
            port = CannedPort()
            results[name] = wired, without_wire(port, make(port))
    return results


def main() -> None:
    results = measure()
    print(f"{'CPU per cycle':<20}{'pty [µs]':>10}{'of SDK':>8}{'no wire [µs]':>14}{'of SDK':>8}")
    for name, (wired, bare) in results.items():
        shares = wired / results["SDK"][0], bare / results["SDK"][1]
        print(f"{name:<20}{wired:>10.0f}{shares[0]:>8.2f}{bare:>14.0f}{shares[1]:>8.2f}")


if __name__ == "__main__":
    main()
