"""Collision-free motion to joint angles or a tool target."""

from so101_controllers.planning.planner import DEFAULT_MARGIN, Plan, Planner, PlanningError

__all__ = ["DEFAULT_MARGIN", "Plan", "Planner", "PlanningError"]
