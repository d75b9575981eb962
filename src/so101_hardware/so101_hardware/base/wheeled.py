"""A base on its arm's port: the wheels' servos, their guard, and their keeper."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np
from numpy.typing import ArrayLike

from so101_description.errors import So101Error
from so101_description.model.wheels import base_of, wheels_of
from so101_description.servo.profile import Profile
from so101_description.servo.reading import WheelReading
from so101_hardware.base.keeper import GONE, Keeper
from so101_hardware.base.servos import WheelServos, stop_packet
from so101_hardware.feetech.bus import Bus
from so101_hardware.guard.limits import GuardLimits
from so101_hardware.guard.wheels import LONGEST_GAP, WheelGuard

LEASE = 0.25  # [s] for which a twist holds, unless told otherwise
RESTING = 0.1  # [rad/s] just over one step of a servo's reported speed
BRAKING_TIME, LOOK_PERIOD = 1.0, 0.02  # [s]


class Base:
    """Its `Arm` runs it: each `read` is a cycle, and a stop or a fault halts the base.

    Attributes:
        watchers: Each is given every reading, and returns why the robot must stop, if it must.
    """

    def __init__(self, bus: Bus, profile: Profile, limits: GuardLimits) -> None:
        self.spec, self.wheels, self._port = base_of(profile), wheels_of(profile), bus.port
        self._servos = WheelServos(bus, self.spec)
        self.guard = WheelGuard(self.spec, self.wheels, limits)
        self.reading = self._servos.read()
        self.watchers: list[Callable[[WheelReading], str]] = []
        self.powered = self.has_driven = False
        self._unconfirmed: list[str] = []  # the wheels that may not have heard their release
        self._keeper: Keeper | None = None

    @property
    def is_moving(self) -> bool:
        return bool(self.guard.twist.any() or np.abs(self.reading.speed).max() > RESTING)

    def enable(self) -> None:
        """Make the wheels hold. The first twist does this itself."""
        if self.powered:
            return
        descriptor = getattr(self._port, "descriptor", None)  # a port within this process has none
        if self._keeper is None and descriptor is not None:
            self._keeper = Keeper(self._port.name, descriptor, stop_packet(self.spec), LONGEST_GAP)
        if self._keeper:
            self._keeper.await_ready()
        self.powered = True  # before the first write, so that a failure still ends in a release
        self._servos.configure()
        self._unconfirmed = []

    def drive(self, twist: ArrayLike, lease: float = LEASE) -> None:
        """From any thread: forward and left [m/s], and turning [rad/s], for `lease` [s]."""
        self.guard.accept(np.array(twist, np.float64).reshape(3), self._port.now(), lease)

    def cycle(self, arm_is_out: bool, speed_scale: float) -> str:
        """Read the wheels and write their speeds. Returns what is wrong, if anything is."""
        self.reading = reading = self._servos.read()
        troubles = [self.guard.check(reading, self.powered)]
        troubles += [watch(reading) for watch in self.watchers]
        if rebooted := self._servos.rebooted:
            troubles.insert(0, f"{', '.join(rebooted)} rebooted: check the cables and the battery")
            self.halt()
            self.release()  # so that the next twist sets it up again
        elif self._unconfirmed:
            self.halt()
            if reading.fresh.all() and not self.is_moving:
                self.release()
        if trouble := next(filter(None, troubles), ""):
            return trouble
        speeds = self.guard.step(reading.time, arm_is_out, speed_scale)
        if speeds.any() and not self.powered:
            self.enable()
        elif self.powered:
            if self._keeper and not self._keeper.tell(self.is_moving):
                return f"{GONE}: start the program again"
            self.has_driven |= bool(speeds.any())
            self._servos.write(speeds)
        return ""

    def halt(self) -> None:
        """Stop at once, until the next twist."""
        self.guard.halt()
        if self.powered or self._unconfirmed:
            with suppress(OSError):  # the arm's own traffic finds a port that has gone
                self._port.write(stop_packet(self.spec))

    def release(self) -> None:
        """Brake, and turn the wheels' torque off."""
        if not (self.powered or self._unconfirmed):
            return
        deadline, self._unconfirmed = self._port.now() + BRAKING_TIME, list(self.spec.wheels)
        with suppress(So101Error, OSError):
            self.halt()
            while self.is_moving and self._port.now() < deadline:
                self._port.sleep_until(self._port.now() + LOOK_PERIOD)
                self.reading = self._servos.read()
                self.halt()
            self._unconfirmed = self._servos.release()
        self.powered = False
        if self._keeper and not self._unconfirmed:
            self._keeper.tell(False)

    @property
    def doubt(self) -> str:
        """What the last release left open, if anything."""
        names = ", ".join(self._unconfirmed)
        return (
            names and f"{names} did not confirm the stop, and may still turn: switch the power off"
        )

    def close(self) -> None:
        self.release()
        if self._keeper:
            self._keeper.close()
