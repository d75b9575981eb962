"""What each of the page's buttons does. Every method waits for the arm, and returns a report."""

import base64
import io
import math
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

import numpy as np

from so101.api.robot import Robot
from so101.tasks.draw.reading import parse_drawing, read_drawing
from so101.tasks.scoring import rms, tool_errors_mm
from so101.tasks.sequence_file import Step
from so101.tasks.touch import DOWN
from so101.trials.paths import make_path
from so101.ui.stage import Stage
from so101.ui.teaching import Teaching
from so101_controllers.ik.kinematics import Kinematics
from so101_controllers.ik.tool_target import ToolTarget
from so101_description.errors import So101Error
from so101_description.robot import ARM, GRIPPER, named_pose

TEST_PATH = "multisine", 0, 6.0  # its family, seed and duration [s]
TEST_SIZE = 0.5  # of that path, which is moved to start at "ready"
MOVED = 0.1  # [rad] more than the arm sags by in LeRobot's way
SHOWN_ROWS = 4  # of a plan or a log, every one in so many
# What the page says while each is done.
DOING = {
    "ready": "Unfolding",
    "plan": "Planning",
    "run": "Moving",
    "open": "Opening the jaw",
    "grip": "Gripping",
    "guide": "Getting ready to float",
    "visit": "Moving",
    "play": "Playing",
    "use": "Switching",
    "compare": "Comparing",
    "draw": "Drawing",
    "park": "Parking",
    "reset": "Resetting",
}


class Work:
    """One thread calls it. `tell` passes parts of the page's content on."""

    def __init__(
        self, arm: Robot, stage: Stage, teaching: Teaching, tell: Callable[..., None]
    ) -> None:
        self._arm, self._stage, self._teaching, self._tell = arm, stage, teaching, tell
        self._way, self._lerobot = ExitStack(), False
        self._proposed: ToolTarget | None = None
        self._planned_from = named_pose("rest")

    def forget_plan(self) -> None:
        """A plan holds only from the pose that it was made in."""
        if self._proposed is not None:
            self._proposed = None
            self._stage.propose(None)
            self._tell(planned=False)

    def wipe(self) -> None:
        """Take what earlier work has drawn out of the scene."""
        for name in ("ours", "lerobot", "ink"):
            self._stage.lines(name, [])

    def ready(self) -> None:
        self._arm.move("ready")

    def plan(self, point_mm: list[float], down: bool) -> str:
        target = ToolTarget.at(np.array(point_mm, float) / 1000, DOWN if down else None)
        times, poses = self._arm.plan(target)
        self._proposed, self._planned_from = target, poses[0]
        self._stage.propose(np.vstack([poses[::SHOWN_ROWS], poses[-1]]))
        self._tell(planned=True)
        return f"The way is clear, and takes {times[-1]:.1f} s. Run it when you are ready."

    def run(self) -> str:
        if (target := self._proposed) is None:
            raise So101Error("there is no plan to run; drag the tool, or press Plan")
        self.forget_plan()
        if np.abs(self._arm.read().position - self._planned_from)[ARM].max() > MOVED:
            raise So101Error("the arm has been moved since that was planned; press Plan again")
        miss = math.dist(self._arm.move(target).tool_position, target.position)
        return f"It has arrived, {1000 * miss:.1f} mm off by the encoders."

    def open(self, width_mm: float) -> None:
        self._arm.open(width_mm / 1000)

    def grip(self, force: float) -> str:
        gripped = self._arm.grip(force)
        if not gripped.holding:
            return "The jaw closed on nothing."
        return f"The jaw holds {1000 * gripped.width:.1f} mm with about {force:g} N."

    def guide(self) -> None:
        self._arm.guide()

    def visit(self, name: str) -> None:
        self._arm.play(replace(self._teaching.sequence, steps=(Step("move", name),)))

    def play(self) -> str:
        played = self._arm.play(self._teaching.sequence)
        missed = " The jaw closed on nothing." * bool(played.empty_grips)
        return f"It played {played.steps} steps in {played.duration_s:.1f} s.{missed}"

    def use(self, lerobot: bool) -> None:
        if lerobot and not self._lerobot:
            self._way.enter_context(self._arm.using("direct"))
        elif not lerobot:
            self._way.close()
        self._lerobot = bool(lerobot)
        self._tell(lerobot=self._lerobot)

    def compare(self) -> str:
        """Follow one path in LeRobot's way and then in ours, which it stays in."""
        path, kinematics = make_path(*TEST_PATH), Kinematics.of(self._arm.profile)
        rows = named_pose("ready") + TEST_SIZE * (path.position - path.position[0])
        rows[:, GRIPPER] = np.nan
        results: dict[str, Any] = {}
        for way in ("lerobot", "ours"):
            self.use(way == "lerobot")
            log = self._arm.track((path.time, rows)).log
            error_mm = tool_errors_mm(log, kinematics)[::SHOWN_ROWS]
            results[way] = {
                "time": log.time[::SHOWN_ROWS].tolist(),
                "error_mm": error_mm.tolist(),
                "rms_mm": rms(error_mm),
            }
            self._stage.trace(way, log.column("position")[::SHOWN_ROWS])
            self._tell(comparison=dict(results))
        return (
            "By the encoders, the tool was {lerobot[rms_mm]:.1f} mm from the path in LeRobot's "
            "way, and {ours[rms_mm]:.1f} mm in ours."
        ).format_map(results)

    def draw(
        self,
        file: tuple[str, bytes] | None,
        text: str,
        at_mm: list[float],
        width_mm: float,
        force: float,
        turn_deg: float,
        dry_run: bool,
    ) -> str:
        from so101.reports.drawing import summary, write_picture  # Matplotlib is slow to import

        page, warnings = parse_drawing(file[1], file[0]) if file else read_drawing(None, text)
        x, y = (value / 1000 for value in at_mm)
        how: dict[str, Any] = {"turn": math.radians(turn_deg), "dry_run": dry_run}
        drawn = self._arm.draw(page, (x, y), width_mm / 1000, force, **how)
        scene = self._arm.snapshot().scene
        height = (scene.table_height if scene else None) or 0.0
        strokes = drawn.drawn or drawn.asked
        self._stage.lines("ink", [np.insert(stroke, 2, height, axis=1) for stroke in strokes])
        write_picture(drawn, picture := io.BytesIO())
        self._tell(picture=base64.b64encode(picture.getvalue()).decode())
        return ". ".join([summary(drawn), *warnings]) + "."

    def park(self) -> None:
        self._arm.park()

    def reset(self) -> None:
        self._arm.reset()
