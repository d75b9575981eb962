"""What people and the watchdog ask of the hardware node, and whether commands then count."""

import math
from collections.abc import Callable
from contextlib import AbstractContextManager

from so101_description.errors import So101Error
from so101_description.model.wheels import ideal_wheels
from so101_description.servo.profile import ProfileError
from so101_hardware.arm import Arm
from so101_hardware.guard import GuardState
from so101_hardware.ros.line import Command
from so101_hardware.weighing import check_plausible, weigh

WEIGHING_PERIOD = 0.01  # [s]


class Services:
    """Torque goes on with the first command. After `park` or `release` it takes `enable`.

    A stock controller repeats its last command for ever. That command must not pull the arm back
    after a stop, so once the arm is reset or enabled, commands count only when they change.
    """

    def __init__(
        self,
        arm: Arm,
        slowly: Callable[[], AbstractContextManager[None]],
        listen: Callable[[], object],
        start_parking: Callable[[], None],
    ) -> None:
        """`slowly` goes round what keeps the bus from being read, and `listen` takes in notices."""
        self._arm, self._slowly, self._listen = arm, slowly, listen
        self._start_parking = start_parking
        self.closed = ""  # why no command will ever count again
        self.force_budget: float | None = None  # [N] as asked; a park goes without it
        self.insisted = False  # a second Ctrl-C has come
        self._wanted = True  # false from a park or release until `enable`
        self._wheels_released = False  # until `enable`; a parked arm may still be driven about
        self._latest: tuple[list[str], list[float]] | None = None
        self._stale: tuple[list[str], list[float]] | None = None
        self._is_permitted = arm.guard.limits.permit_timeout is None

    @property
    def refusal(self) -> str:
        """Why no goal can be taken now, if none can."""
        if self._arm.state is GuardState.FAULT:
            return f"a fault is latched ({self._arm.reason}); call `reset` first"
        if self._arm.state is GuardState.PARKING or not self._wanted:
            return self.closed or "the arm was parked or released; call `enable` first"
        return self.closed

    def admit(self, command: Command, finite: bool) -> bool:
        """Whether to give a command to the guard. The first finite one turns torque on."""
        arm = self._arm
        self._latest = command.names, command.position
        if self.closed or not self._wanted or self._latest == self._stale:
            return False
        self._stale = None
        if arm.state is GuardState.OFF and finite and command.names and self._is_permitted:
            try:
                self._power_up()
            except (So101Error, OSError) as error:
                arm.fault(str(error))
            return False  # it is old by now
        return arm.holding_torque

    def forget_command(self, command: Command | None = None) -> None:
        """This command, or else the latest, counts no more."""
        self._stale = (command.names, command.position) if command else self._latest

    def keep_contact_mode(self) -> None:
        guard = self._arm.guard
        wanted = None if guard.state is GuardState.PARKING else self.force_budget
        if wanted != guard.force_budget:
            guard.set_contact(wanted)

    # The notices.

    def permit(self, speed_scale: float) -> None:
        self._is_permitted = True
        self._arm.permit(speed_scale)

    def fault(self, reason: str, yielding: bool) -> None:
        self._arm.fault(reason, yielding)

    def turn_wheels(self, names: list[str], speeds: list[float]) -> None:
        """[rad/s] of the ideal wheels. What cannot be a twist is a fault."""
        if (base := self._arm.base) is None or self.closed or self._wheels_released:
            return
        given = dict(zip(names, speeds, strict=False))
        twist = ideal_wheels(base.spec).twist(
            [given.get(name, math.nan) for name in base.spec.wheels]
        )
        try:
            base.drive(twist)
        except So101Error as error:
            self._arm.fault(str(error))

    def halt(self) -> None:
        self._arm.emergency_stop()

    def insist(self) -> None:
        self.insisted = True

    def set_force_budget(self, force: float) -> None:
        self.force_budget = force or None

    def set_jaw_effort(self, duty: float) -> None:
        self._arm.guard.set_jaw_effort(duty or None)

    def set_grasping(self, grasping: bool) -> None:
        self._arm.guard.grasping = grasping

    # The requests.

    def emergency_stop(self) -> str:
        self.halt()
        held = "holds, and gives way to force," if self._arm.holding_torque else "stays off"
        held = "keeps an earlier program's hold" if self._is_held_by_another() else held
        return f"the arm {held} until `reset`"

    def reset(self) -> str:
        if self._arm.state is not GuardState.FAULT:
            return "there was no fault"
        self._arm.reset()
        self._stale = self._latest if self._arm.holding_torque else None
        return "the fault is cleared, and the arm stays where it is until a new target comes"

    def park(self) -> str:
        arm = self._arm
        if arm.state is GuardState.FAULT:
            raise So101Error(self.refusal)
        self._wanted = False
        if self._is_held_by_another():
            if self.closed:
                raise So101Error(self.closed)
            self._power_up()
        self.begin_park()
        if arm.state in (GuardState.HOLDING, GuardState.FAULT):
            raise So101Error(f"{arm.reason}; it holds until `enable` or `release`")
        return "the arm parks, and then torque goes off; call `enable` to go on"

    def release(self) -> str:
        self._wheels_released = True
        self._wanted = False
        if not self.closed or self._arm.holding_torque:
            with self._slowly():
                if self._arm.base:
                    self._arm.base.release()
                self._arm.release()
        return "torque is off; call `enable` to go on"

    def enable(self) -> str:
        arm = self._arm
        if self.closed or arm.state is GuardState.FAULT:
            raise So101Error(self.closed or self.refusal)
        if arm.state is GuardState.PARKING:
            arm.hold("parking was called off")
        if not self._wanted:
            self.forget_command()
        self._power_up()
        self._wanted = True
        self._wheels_released = False
        return "torque is on, and the arm stays where it is until a new target comes"

    def begin_park(self) -> None:
        """Start to park a powered arm, or else hold it with the cause as its reason."""
        arm = self._arm
        if not arm.holding_torque or arm.state is GuardState.PARKING:
            return
        arm.hold("about to park")
        self._listen()
        if unwatched := arm.guard.why_unwatched(arm.port.now()):
            arm.hold(unwatched)
            return
        with self._slowly():
            self._start_parking()

    def _is_held_by_another(self) -> bool:
        arm = self._arm
        return arm.found_holding and not arm.holding_torque and True in arm.torque_states()

    def _power_up(self) -> None:
        arm = self._arm
        if arm.holding_torque:
            return

        def wait() -> None:
            arm.port.sleep_until(arm.port.now() + WEIGHING_PERIOD)
            self._listen()

        with self._slowly():
            check_plausible(arm.profile)
            arm.enable()
            self._listen()
            try:
                weigh(arm, arm.read(), wait)
            except ProfileError as error:
                arm.fault(str(error))
                raise
