"""Where the arm may be: clear of itself, the table and obstacles, with its tool inside a box."""

from dataclasses import replace

import numpy as np

from so101_description.clearance.checks import SLACK, Clearance, Leaving
from so101_description.clearance.scene import TABLE, Scene
from so101_description.model.dynamics import ArmModel
from so101_description.robot import SO101, RobotSpec, Vector
from so101_estimation.watchdog.limits import WatchdogLimits

FOLD_ROOM = 0.03  # [m] round the folded tool, which is within bounds for an arm that parks


class Bounds:
    """Checks poses in order. An arm that starts out of bounds may come back, but not go on."""

    def __init__(self, limits: WatchdogLimits, scene: Scene, spec: RobotSpec = SO101) -> None:
        self._limits, self._model = limits, ArmModel(spec=spec)
        if scene.table_height is not None:
            lowered = scene.table_height - limits.table_overlap + limits.overlap
            scene = replace(scene, table_height=lowered)
        self._world = Clearance(scene, spec.folded_pairs, spec)
        self._itself = Clearance(Scene(table_height=None, held=scene.held), spec.folded_pairs, spec)
        self._box = self._corners = np.array(
            [limits.workspace_lower, limits.workspace_upper], dtype=float
        )
        self._leaving: Leaving | None = None
        self._end: Vector | None = None
        self._touching = False
        self._outside = 0.0  # [m] the furthest that the tool may be outside the box

    def restart(self, fold: Vector | None = None) -> None:
        """Take the next pose as the start. The box grows to take in a `fold` to park at."""
        self._leaving, self._end, self._corners = None, fold, self._box
        if fold is not None:
            tool, (lower, upper) = self._model.tool_position(fold), self._box
            self._corners = np.array(
                [np.minimum(lower, tool - FOLD_ROOM), np.maximum(upper, tool + FOLD_ROOM)]
            )

    def breach(self, pose: Vector, touching: bool = False) -> str | None:
        """What is wrong at `pose`, if anything. While `touching`, the surroundings may be met."""
        tool = self._model.tool_position(pose)
        beyond = np.maximum(self._corners[0] - tool, tool - self._corners[1])
        outside = max(float(beyond.max()), 0.0)
        if self._leaving is None:
            self._outside = np.inf
        if self._leaving is None or touching != self._touching:
            clearance = self._itself if touching else self._world
            self._leaving, self._touching = (
                Leaving(clearance, pose, -self._limits.overlap, self._end),
                touching,
            )
        if outside > self._outside:
            return f"the tool leaves the workspace box along {'xyz'[beyond.argmax()]}"
        self._outside = min(self._outside, outside + SLACK if outside else 0.0)
        if (contact := self._leaving.collision(pose)) is None:
            return None
        if contact.second == TABLE:
            depth = contact.depth + self._limits.table_overlap - self._limits.overlap
            return f"{contact.first} goes {1000 * depth:.0f} mm below the table"
        return str(contact)
