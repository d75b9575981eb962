"""Going to one tool target after another, for a caller that hears the arm's pose over time."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from so101_controllers.ik.tool_target import ToolTarget
from so101_controllers.planning.planner import Plan, Planner
from so101_controllers.targets.basic import Target
from so101_description.errors import So101Error
from so101_description.robot import ARM, TICK, Vector

STILL, STILL_FOR = 4 * TICK, 0.3  # [rad], [s] an arm that has moved no more than this is at rest
SHIFTED = 10 * TICK  # an arm that is this far from a plan's start needs a new plan
STOPPED_SHORT = 0.05  # [rad] from a plan's end; far beyond any law's error at rest but `direct`'s
SETTLE_TIME = 1.0  # [s] at the end, for the law to work off friction
PATIENCE = 5.0  # [s] for the arm to come to rest


class Errand:
    """Brakes the arm, plans from where it has stopped, sends the plan, and sees it arrive.

    `send` gives the controller a trajectory, or None to brake. `report` hears each change of
    status, with a sentence and any details: "planning", "planned", "moving", "arrived",
    "stopped", or the status of a PlanningError.
    """

    def __init__(
        self,
        planner: Planner,
        send: Callable[[Target | None], None],
        report: Callable[[dict[str, Any]], None],
        clock: Callable[[], float],
    ) -> None:
        self.planner, self._send, self._report, self._clock = planner, send, report, clock
        self.status = "idle"
        self.plan: Plan | None = None
        self._target: ToolTarget | None = None
        self._execute = False
        self._since = self._moved_at = clock()
        self._rests_at = np.full(6, math.inf)

    def request(self, target: ToolTarget, execute: bool) -> None:
        """Drop the present errand for this one. Without `execute` it ends at "planned"."""
        if execute or self.status == "moving":
            self._send(None)
        self._target, self._execute, self.plan = target, execute, None
        self._change("planning", "Planning once the arm is at rest")

    def execute(self) -> None:
        """Run the plan that is shown; it is planned again if the arm has moved since."""
        if self.status != "planned":
            raise So101Error("there is no plan to run; send a pose first")
        self._execute = True

    def note_pause(self) -> None:
        """The guard has held the arm. To catch up with a plan would cut its corners, so replan."""
        if self.status == "moving":
            self._send(None)
            self._change("planning", "The arm was held on the way; planning again")

    def stop(self) -> None:
        self._send(None)
        self.plan = None
        self._change("stopped", "Stopped on request")

    def update(self, q: Vector, hindrance: str = "") -> None:
        """Step with a new reading. `hindrance` says why the arm cannot move now, if it cannot."""
        now = self._clock()
        if np.abs(q - self._rests_at)[ARM].max() > STILL:
            self._rests_at, self._moved_at = q, now
        at_rest = now - max(self._moved_at, self._since) >= STILL_FOR
        if hindrance and self._execute and self.status in ("planning", "planned", "moving"):
            self._send(None)
            self._change("stopped", f"The arm cannot move: {hindrance}")
        elif self.status == "planning" and at_rest:
            self._plan(q)
        elif self.status == "planning" and now - self._since > PATIENCE:
            self._change("stopped", "The arm did not come to rest; stop what else is moving it")
        elif self.status == "planned" and self._execute:
            self._start(q)
        elif self.status == "moving":
            self._watch(q, now)

    def _plan(self, q: Vector) -> None:
        assert self._target is not None
        try:
            self.plan = self.planner.plan(q, self._target, leave_contact=self.planner.only_rests(q))
        except So101Error as error:
            details = {"status": "refused", **error.result}
            self._change(message=f"Refused: {error}", **details)
        else:
            self._change("planned", f"Planned a move of {self.plan.trajectory.duration:.1f} s")

    def _start(self, q: Vector) -> None:
        assert self.plan is not None
        if np.abs(q - self.plan.path[0]).max() > SHIFTED:
            self._change("planning", "The arm has moved since the plan was made; planning again")
        else:
            self._send(self.plan.trajectory)
            self._change("moving", "Moving")

    def _watch(self, q: Vector, now: float) -> None:
        assert self.plan is not None and self._target is not None
        if now - self._since < self.plan.trajectory.duration + SETTLE_TIME:
            return
        miss_mm = 1000 * self._target.errors(self.planner.limits.kinematics.base_from_tool(q))[0]
        if np.abs(q - self.plan.end)[ARM].max() > STOPPED_SHORT:
            self._change("stopped", f"Stopped {miss_mm:.0f} mm short", error_mm=miss_mm)
        else:
            self._change("arrived", f"Arrived, {miss_mm:.1f} mm off", error_mm=miss_mm)

    def _change(self, status: str, message: str, **details: Any) -> None:
        self.status, self._since = status, self._clock()
        self._report({"status": status, "message": message, **details})
