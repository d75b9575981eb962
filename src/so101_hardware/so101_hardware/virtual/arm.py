"""The virtual arm: six servos on a bus, driving a MuJoCo model."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import mujoco
import numpy as np
from numpy.typing import ArrayLike

from so101_description.clearance.scene import TABLE
from so101_description.robot import (
    JOINT_COUNT,
    JOINT_NAMES,
    TICK,
    WRIST_ROLL,
    JointLimits,
    Vector,
    named_pose,
    spec_of,
)
from so101_description.servo.profile import Profile, ServoSettings
from so101_hardware.feetech import registers as reg
from so101_hardware.setup.calibration import MAX_SPAN, Calibration, default_calibration
from so101_hardware.virtual.bus import Traced, VirtualBus
from so101_hardware.virtual.chassis import Running, VirtualBase
from so101_hardware.virtual.faults import Faults, SimulationError, require_within
from so101_hardware.virtual.firmware import Firmware
from so101_hardware.virtual.mjcf import NEIGHBOUR
from so101_hardware.virtual.motor import OVERLOAD, REFERENCE_TEMPERATURE_C
from so101_hardware.virtual.parameters import default_profile
from so101_hardware.virtual.plant import Plant
from so101_hardware.virtual.servo import VirtualServo
from so101_hardware.virtual.truth import Truth
from so101_hardware.virtual.world import Mechanics, World

UNSWEPT_ROLL_STOP = 2.93  # [rad] where swept calibrations find wrist_roll's stops
MAX_START_OVERLAP = 0.002  # [m] deeper than this, MuJoCo would fling things apart


def joint_index(joint: int | str) -> int:
    if joint in JOINT_NAMES:
        return JOINT_NAMES.index(joint)
    if isinstance(joint, str) or not 0 <= joint < JOINT_COUNT:
        raise SimulationError(f"there is no joint {joint!r}; choose from {', '.join(JOINT_NAMES)}")
    return joint


class VirtualArm:
    """An SO-101 as its serial port and a scorer see it. It starts folded and limp.

    Args:
        calibration: The arm is built to match: its IDs, offsets, limits and hard stops.
        profile: The true parameters. Its `zero_correction` is the true error of the
            calibration's zeros, and its `payload` is really carried.
        start: The first pose, in the model's angles [rad], or its name.
        voltage: The supply [V], if not the profile's, which sets the servos' type.
        heating: Whether current warms the servos; otherwise they stay at `temperature_c`.
        calibrated: False leaves the factory's offsets and limits in the servos.
        trace: Whether to keep every request in `trace`.
        seed: Of the random faults, the encoders' noise and the ripples' phases.
        model: The kind of robot, if not the profile's.
        running: For one on wheels, how they and the floor are.
        beside: The arm in whose world this one is the `neighbour`. The two share a clock.
    """

    def __init__(
        self,
        calibration: Calibration | None = None,
        profile: Profile | None = None,
        *,
        start: ArrayLike | str | None = None,
        world: World | None = None,
        mechanics: Mechanics | None = None,
        faults: Faults | None = None,
        firmware: Firmware | None = None,
        voltage: float | None = None,
        temperature_c: float = REFERENCE_TEMPERATURE_C,
        heating: bool = False,
        calibrated: bool = True,
        trace: bool = False,
        seed: int = 0,
        model: str | None = None,
        running: Running | None = None,
        beside: "VirtualArm | None" = None,
    ) -> None:
        self.calibration = calibration = calibration or default_calibration()
        profile = profile or default_profile()
        self.profile = profile = replace(profile, spec=spec_of(model)) if model else profile
        self.world: World = beside.world if beside else world or World()
        self.mechanics = mechanics or Mechanics()
        self.faults = faults or Faults()
        self.plugged_in = True
        self.connection = 0  # counts unpluggings, each of which ends the ports that were open

        shared = (beside._plant.physics, NEIGHBOUR) if beside else ()
        self._plant: Plant = Plant(profile, self.mechanics, self.world, seed, *shared)
        plant, self.lock = self._plant, self._plant.physics.lock  # for `servos` under a PtyServer
        plant.motors["direction"], plant.motors["heating"] = calibration.direction, heating
        self.base: VirtualBase | None = None
        if wheels := profile.spec.base:
            self.base = VirtualBase(
                plant, wheels, running or Running(), firmware or Firmware(), seed
            )
        self._motors = [plant.motors, *([self.base.motors] if self.base else [])]
        self.set_voltage(profile.voltage if voltage is None else voltage)
        self.set_temperature(temperature_c)
        self.set_payload(profile.payload)
        self.stops = _stops(calibration, profile.zero_correction)
        for joint in range(JOINT_COUNT):
            self.block(joint)
        self._place_at_start(start)

        zeros = calibration.zero_ticks + calibration.homing_offset
        zeros -= calibration.direction * profile.zero_correction / TICK
        self.servos = [
            VirtualServo(plant, joint, zeros[joint], firmware or Firmware(), seed)
            for joint in range(JOINT_COUNT)
        ]
        for joint, servo in enumerate(self.servos):
            stored = {
                reg.HOMING_OFFSET: calibration.homing_offset[joint],
                reg.MIN_POSITION: calibration.range_min[joint],
                reg.MAX_POSITION: calibration.range_max[joint],
            }
            servo.store({reg.ID: calibration.id[joint], **(stored if calibrated else {})})
        self._on_bus = self.servos + (self.base.servos if self.base else [])
        self._bus = VirtualBus(
            self._on_bus, plant.advance, self._sample, seed, self.mechanics.reply_delay
        )
        self._bus.trace = [] if trace else None

    def _place_at_start(self, start: ArrayLike | str | None) -> None:
        pose = named_pose(start or "rest") if start is None or isinstance(start, str) else start
        self.place(pose)
        if start is None:  # a folded arm's gripper lies on whatever table there is
            pose = self.true_position()
            while self._overlap()[0] > 1e-4 and TABLE in self._overlap()[1] and pose[3] > -1.0:
                pose[3] -= 0.01
                self.place(pose)
        depth, names = self._overlap()
        if depth > MAX_START_OVERLAP:
            raise SimulationError(
                f"{' and '.join(names)} overlap by {1000 * depth:.0f} mm at the start; "
                "move one of them, or start the arm in another pose"
            )
        if start is None:
            self._plant.settle()

    def _overlap(self) -> tuple[float, list[str]]:
        contacts = self._plant.data.contact
        if not len(contacts):
            return 0.0, []
        deepest = contacts[int(np.argmin(contacts.dist))]
        return -deepest.dist, [self._plant.name_of(geom) for geom in deepest.geom]

    # The port's side.

    @property
    def time(self) -> float:
        """[s] since the arm was made."""
        return self._plant.time

    def advance(self, time: float) -> None:
        """Let time pass until `time`."""
        with self.lock:
            self._plant.advance(time)

    def _sample(self) -> None:
        self._plant.sample()
        if self.base:
            self.base.sample()

    def transmit(self, data: bytes, time: float, baud_rate: int) -> list[tuple[float, bytes]]:
        """Put bytes on the wire at `time`. Returns the answers, each with its time of arrival."""
        with self.lock:
            return self._bus.transmit(data, time, baud_rate, self.faults)

    # The scorer's side.

    def truth(self) -> Truth:
        with self.lock:
            return self._plant.truth()

    def true_position(self) -> Vector:
        """`truth().position`, at a tenth of the cost."""
        with self.lock:
            return self._plant.link_position()

    def cube_position(self, name: str = "cube") -> Vector:
        """[m] of its centre, without the contacts that `truth` works out."""
        with self.lock:
            return np.array(self._plant.data.joint(name).qpos[:3])

    def servo(self, joint: int | str) -> VirtualServo:
        """That of a joint or of a wheel."""
        wheels = self.profile.spec.base.wheels if self.profile.spec.base else ()
        return self._on_bus[
            JOINT_COUNT + wheels.index(joint) if joint in wheels else joint_index(joint)
        ]

    def _chosen(self, joint: int | str | None) -> list[VirtualServo]:
        return self._on_bus if joint is None else [self.servo(joint)]

    @property
    def trace(self) -> list[Traced]:
        """The requests so far. The first use starts the record, if `trace=True` did not."""
        if self._bus.trace is None:
            self._bus.trace = []
        return self._bus.trace

    @property
    def watched(self) -> tuple[float, float]:
        """[s] from when to when a program has lately sent nothing but sync reads."""
        return self._bus.watched

    def writes(self) -> list[tuple[int, int, bytes]]:
        """The (id, address, bytes) of every write in `trace`."""
        return [write for request in self.trace for write in request.writes()]

    @property
    def eeprom_writes(self) -> int:
        """How many bytes have been stored in the servos' EEPROM."""
        return sum(servo.eeprom_writes.total() for servo in self._on_bus)

    @property
    def model(self) -> Any:
        """The mujoco.MjModel, for a renderer or viewer."""
        return self._plant.model

    def snapshot(self, data: Any = None) -> Any:
        """Pose a mujoco.MjData, a new one unless given, as the world is now, ready to draw."""
        data = mujoco.MjData(self.model) if data is None else data
        with self.lock:
            data.qpos[:], data.time = self._plant.view().qpos, self.time
            mujoco.mj_fwdPosition(self.model, data)
        return data

    # The scenario's side.

    def at(self, time: float, action: Callable[[], object]) -> None:
        """Call `action` when the arm's clock reaches `time`."""
        with self.lock:
            self._plant.physics.at(time, action)

    def add(self, hand: Callable[[Plant, float], None]) -> None:
        """Start a Push, Twist, Hand or JointHand. Its times count from now."""
        with self.lock:
            self._plant.hands.append((hand, self.time))

    def let_go(self, hand: object = None) -> None:
        """End one `hand`, or else all that `add` has started."""
        with self.lock:
            kept = [one for one in self._plant.hands if hand is not None and one[0] is not hand]
            self._plant.hands[:] = kept
            self._plant.tool_force[:] = self._plant.joint_torque[:] = 0.0

    def drive_to(self, goal: ArrayLike, settings: ServoSettings | None = None) -> None:
        """Write goals [rad], and any settings first, as a host would but without the wire."""
        with self.lock:
            for servo, ticks in zip(self.servos, self.calibration.to_ticks(goal), strict=True):
                if settings:
                    servo[reg.P_GAIN], servo[reg.I_GAIN] = settings.p, settings.i
                    servo[reg.D_GAIN] = settings.d
                    servo[reg.MAX_ACCELERATION] = servo[reg.ACCELERATION] = settings.acceleration
                servo[reg.GOAL_POSITION] = ticks

    def place(self, position: ArrayLike) -> None:
        """Put the arm at rest in a pose [rad], as near as its stops allow."""
        pose = np.asarray(position, float)
        if pose.shape != (JOINT_COUNT,) or not np.isfinite(pose).all():
            raise SimulationError(f"a pose is {JOINT_COUNT} angles in radians, not {position!r}")
        with self.lock:
            self._plant.place(np.clip(pose, *self.stops))

    def place_cube(self, position: ArrayLike, name: str = "cube") -> None:
        """Put a cube at rest, square to the base, with its centre there [m]."""
        with self.lock:
            cube = self._plant.data.joint(name)
            cube.qpos[:3], cube.qpos[3:], cube.qvel = position, (1.0, 0.0, 0.0, 0.0), 0.0

    def set_payload(self, mass: float) -> None:
        """Carry a point mass [kg] at the tool."""
        require_within("the payload", mass, 0.0, 5.0, "kg")
        with self.lock:
            self._plant.set_payload(mass)

    def set_voltage(self, voltage: float) -> None:
        require_within("the supply", voltage, 1.0, 25.0, "V")
        for motors in self._motors:
            motors["voltage"] = motors["supply"] = voltage

    def set_temperature(self, temperature_c: float, joint: int | str | None = None) -> None:
        require_within("the temperature", temperature_c, -20.0, 150.0, "°C")
        for motors in self._motors if joint is None else [self.servo(joint).motor]:
            motors["temperature"] = temperature_c

    def block(
        self, joint: int | str, lower: float | None = None, upper: float | None = None
    ) -> None:
        """Keep a joint above `lower` and below `upper` [rad]. With neither, free it again."""
        index = joint_index(joint)
        self._plant.set_range(
            index,
            self.stops.lower[index] if lower is None else lower,
            self.stops.upper[index] if upper is None else upper,
        )

    def silence(self, joint: int | str, silent: bool = True) -> None:
        """Cut a servo's data wire, or mend it. The servo keeps its torque and its last goal."""
        self.servo(joint).silent = silent

    def brown_out(self, duration: float = 0.05, joint: int | str | None = None) -> None:
        """Take the power from all servos, or one, for `duration` [s]. They then boot, limp."""
        with self.lock:
            servos = self._chosen(joint)
            for servo in servos:
                servo.power_down()

            def restore() -> None:
                for servo in servos:
                    servo.power_up(self.time + servo.firmware.boot_time)

            if math.isfinite(duration):
                self.at(self.time + duration, restore)

    def reboot(self, joint: int | str | None = None, boot_time: float | None = None) -> None:
        """Restart all servos, or one. They are silent for `boot_time` [s], or the firmware's."""
        with self.lock:
            for servo in self._chosen(joint):
                delay = servo.firmware.boot_time if boot_time is None else boot_time
                servo.power_up(self.time + delay)

    def trip_overload(self, joint: int | str) -> None:
        """Raise a servo's overload alarm. It stays until the torque goes off."""
        with self.lock:
            self.servo(joint).motor["overload_sign"] = math.nan
            self.servo(joint).table[reg.STATUS.address] |= OVERLOAD

    def unplug(self) -> None:
        """Pull the USB cable. The servos keep their power and their last goals."""
        self.plugged_in = False
        self.connection += 1

    def plug_in(self) -> None:
        """Let a new port be opened."""
        self.plugged_in = True


def _stops(calibration: Calibration, zero_error: Vector) -> JointLimits:
    """The hard stops in the model's angles: where the calibration's sweep ended."""
    lower, upper = (limit + zero_error for limit in calibration.limits)
    if (calibration.range_max - calibration.range_min)[WRIST_ROLL] > MAX_SPAN:
        lower[WRIST_ROLL], upper[WRIST_ROLL] = -UNSWEPT_ROLL_STOP, UNSWEPT_ROLL_STOP
    return JointLimits(lower, upper)
