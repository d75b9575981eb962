"""MuJoCo's world and its clock, which the arms and wheels in it share."""

import copy
import heapq
import itertools
import threading
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import mujoco

from so101_description.robot import JOINT_NAMES, RobotSpec, named_pose
from so101_hardware.virtual.faults import SimulationError
from so101_hardware.virtual.mjcf import NEIGHBOUR, build_spec
from so101_hardware.virtual.motor import STEP
from so101_hardware.virtual.world import Mechanics, World

MODELLED_FACTS = ("backlash", "gear_play", "flex_frequency", "flex_damping_ratio")
LOOKAHEAD = 0.001  # [m] see `aim_at_surfaces`


@lru_cache(maxsize=8)
def _bare_model(mechanics: Mechanics, robot: RobotSpec) -> Any:
    return build_spec(mechanics, World(), robot=robot).compile()


def _model_with_contacts(mechanics: Mechanics, world: World, robot: RobotSpec) -> Any:
    try:
        spec = build_spec(mechanics, world, robot=robot)
        for geom in spec.geoms:
            geom.margin = LOOKAHEAD
        return spec.compile()
    except ValueError as error:
        cause = str(error).splitlines()[0].removeprefix("Error: ")
        raise SimulationError(f"MuJoCo refuses the scene ({cause}); change that part") from error


def aim_at_surfaces(model: Any, data: Any) -> None:
    """Make the contacts found within LOOKAHEAD act at the true surface, not at that margin.

    MuJoCo's friction cone lifts a sliding body by some 50 µm. A hard contact that is only found
    in penetration is then lost, and a finger that wipes the table hops instead of sliding.
    """
    if data.ncon:
        data.efc_margin[:] = 0.0
        mujoco.mj_referenceConstraint(model, data)


def _step_with_contacts(model: Any, data: Any) -> None:
    mujoco.mj_step1(model, data)
    aim_at_surfaces(model, data)
    mujoco.mj_step2(model, data)


class Physics:
    """Steps up to one step past `time`, so that its users can interpolate back to that.

    Attributes:
        movers: Each is called before a step with its time, to set the forces of its part.
    """

    def __init__(self, mechanics: Mechanics, world: World, robot: RobotSpec) -> None:
        if world.is_empty:  # most arms share one model
            shape = (getattr(mechanics, name) for name in MODELLED_FACTS)
            self.model = copy.copy(_bare_model(Mechanics(*shape), robot))
        else:
            self.model = _model_with_contacts(mechanics, world, robot)
        self._step = mujoco.mj_step if world.is_empty else _step_with_contacts
        self.data, self.spare = mujoco.MjData(self.model), mujoco.MjData(self.model)
        self.time, self.steps = 0.0, 0
        self.movers: list[Callable[[float], None]] = []
        self.lock = threading.RLock()
        self._events: list[tuple[float, int, Callable[[], object]]] = []
        self._order = itertools.count()
        if world.neighbour:  # out of the first arm's way, until it is given its own pose
            for name, angle in zip(JOINT_NAMES, named_pose("rest"), strict=True):
                self.data.joint(NEIGHBOUR + name).qpos = angle

    @property
    def ahead(self) -> float:
        """[s] by which the state in `data` is past `time`."""
        return self.steps * STEP - self.time

    def at(self, time: float, action: Callable[[], object]) -> None:
        heapq.heappush(self._events, (time, next(self._order), action))

    def advance(self, time: float) -> None:
        while self._events and self._events[0][0] <= time:
            due, _, action = heapq.heappop(self._events)
            self._run(due)
            action()
        self._run(time)

    def restart_clock(self) -> None:
        self.time, self.steps, self.data.time = 0.0, 0, 0.0

    def _run(self, time: float) -> None:
        if time <= self.time:
            return
        self.time = time
        model, data = self.model, self.data
        while (now := self.steps * STEP) < time - 1e-9:
            for mover in self.movers:
                mover(now)
            self._step(model, data)
            self.steps += 1
        if data.time < now - STEP - 1e-6 * now:  # MuJoCo has met a NaN and reset itself
            raise SimulationError(
                f"the virtual arm's physics blew up near {now:.2f} s; its parameters, pushes or "
                f"scene are too extreme for a step of {1000 * STEP:g} ms, so make them milder"
            )
