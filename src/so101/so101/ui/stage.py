"""The arm in 3D, with its target, its plan, its surroundings and the force on its tool."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import viser
from transforms3d.euler import euler2quat
from transforms3d.quaternions import mat2quat

from so101.session.snapshot import Snapshot
from so101.trials.solids import ArmSolid, Solid, shape_solid
from so101_controllers.ik.kinematics import Kinematics
from so101_description.clearance.scene import Scene
from so101_description.model.dynamics import ArmModel
from so101_description.model.wheels import seen_from
from so101_description.robot import JOINT_COUNT, TICK, Matrix, Vector

BLUE, ORANGE, GREEN, RED = (0, 114, 178), (213, 94, 0), (0, 158, 115), (214, 40, 40)
OBSTACLE = (130, 150, 180)
LINES = {"plan": GREEN, "proposed": GREEN, "ours": BLUE, "lerobot": ORANGE, "ink": BLUE}
EYE, LOOK_AT, FIELD_OF_VIEW = (0.4, -0.44, 0.32), (0.15, 0.0, 0.11), 0.7  # [m], [m], [rad]
LEAST_FORCE = 1.5  # [N] under which the estimate is mostly friction
ARROW_PER_NEWTON, LONGEST_ARROW = 0.012, 0.15  # [m]
SECTION = 0.1  # [m] between the strong lines of the grid
NEAR_TARGET = 0.008  # [rad] within which the target would only shimmer over the arm


class _Figure:
    """One drawing of the arm. It moves only by a visible amount, so a still page rests."""

    def __init__(self, scene: viser.SceneApi, name: str, solid: ArmSolid, **look: Any) -> None:
        self._model, self._pose = ArmModel(spec=solid.spec), np.full(JOINT_COUNT, np.inf)
        self._root = scene.add_frame(name, show_axes=False)
        self._links = {link: scene.add_frame(f"{name}/{link}", False) for link in solid.links}
        for link, shape in solid.links.items():
            _add_solid(scene, f"{name}/{link}", shape, **look)

    def place(self, pose: Vector | None) -> None:
        self._root.visible = pose is not None
        if pose is not None and np.abs(pose - self._pose).max() > 1.5 * TICK:
            self._pose, frames = pose, self._model.link_poses(pose)
            for link, node in self._links.items():
                node.position, node.wxyz = frames[link, :3, 3], mat2quat(frames[link, :3, :3])


class Stage:
    """`show` takes each snapshot. With `on_drag`, the tool has a handle that can be dragged."""

    def __init__(
        self, server: viser.ViserServer, first: Snapshot, on_drag: Callable[[Vector], None] | None
    ) -> None:
        self._server, scene = server, server.scene
        self._tool_point, self._kinematics = (
            first.tool_point,
            Kinematics(first.tool_point, first.spec),
        )
        self._spec = first.spec
        server.initial_camera.position = np.array(EYE) * (1.3 if first.base else 1.0)
        server.initial_camera.look_at = np.array(LOOK_AT) * (0.4 if first.base else 1.0)
        server.initial_camera.fov = FIELD_OF_VIEW
        scene.configure_default_lights(cast_shadow=False)
        scene.configure_environment_map(None)  # it is slow to draw without a graphics card
        scene.add_light_hemisphere(
            "/light", ground_color=(150, 150, 150), intensity=1.6, position=(0, 0, 1)
        )
        _add_surroundings(scene, first.scene or Scene())
        self._floor, self._driven_to = _add_grid(scene, first), np.zeros(3)
        solid = ArmSolid(first.spec)
        self._arm = _Figure(scene, "/arm", solid)
        self._target = _Figure(scene, "/target", solid, color=BLUE, opacity=0.3)
        self._planned, self._was_felt = 0, False
        self._proposed: Vector | None = None  # the pose that a drag would lead to
        self._is_dragged, self._handle = False, None
        if on_drag:
            self._handle = scene.add_transform_controls(
                "/handle", 0.07, line_width=4.0, disable_rotations=True, depth_test=False
            )

            @self._handle.on_update
            async def _(event: viser.TransformControlsEvent) -> None:
                self._is_dragged = event.phase != "end"
                if not self._is_dragged:
                    on_drag(np.array(event.target.position))

    def show(self, snapshot: Snapshot) -> None:
        pose, target, proposed = snapshot.reading.position, snapshot.target, self._proposed
        tool = self._kinematics.base_from_tool(pose)[:3, 3]
        with self._server.atomic():
            self._arm.place(pose)
            is_apart = np.abs(target - pose).max() > NEAR_TARGET
            self._target.place(target if is_apart and proposed is None else proposed)
            self._show_force(tool, snapshot.tool_force)
            if snapshot.base and self._spec.base:
                self._move_floor(snapshot.base.pose, self._spec.base.mount)
            if len(snapshot.plan) != self._planned:
                self._planned = len(snapshot.plan)
                self.trace("plan", snapshot.plan)
            if self._handle and not self._is_dragged:
                at = tool if proposed is None else self._kinematics.base_from_tool(proposed)[:3, 3]
                if np.abs(at - self._handle.position).max() > 0.001:
                    self._handle.position = at

    def propose(self, poses: Matrix | None) -> None:
        """Show a move that is yet to be run, or none."""
        self._proposed = None if poses is None else poses[-1]
        self.trace("proposed", poses)

    def trace(self, name: str, poses: Matrix | None) -> None:
        """Draw the tool's way through these poses, as one of LINES."""
        kinematics = Kinematics(self._tool_point, self._spec)  # its own, as any thread may call
        way = [kinematics.base_from_tool(q)[:3, 3] for q in (() if poses is None else poses)]
        self.lines(name, [np.array(way).reshape(-1, 3)])

    def lines(self, name: str, lines: Sequence[Matrix]) -> None:
        pieces = [np.stack([line[:-1], line[1:]], axis=1) for line in lines if len(line) > 1]
        self._server.scene.add_line_segments(
            f"/{name}",
            np.concatenate(pieces or [np.zeros((1, 2, 3))]),
            LINES[name],
            thickness=2.5,
            thickness_units="screen",
            visible=bool(pieces),
        )

    def _move_floor(self, pose: Vector, mount: tuple[float, float, float]) -> None:
        """The view rides with the robot, so the floor's lines slide under it."""
        if np.abs(pose - self._driven_to).max() > 0.002:
            self._driven_to, nearest_line = pose, SECTION * np.round(pose / SECTION) * (1, 1, 0)
            x, y, yaw = seen_from(pose, nearest_line)
            self._floor.position = np.array([x, y, 0.0]) - mount
            self._floor.wxyz = euler2quat(0.0, 0.0, yaw)

    def _show_force(self, tool: Vector, force: Vector) -> None:
        size = float(np.linalg.norm(force))
        is_felt = size > LEAST_FORCE
        if is_felt or self._was_felt:
            self._was_felt = is_felt
            length = min(ARROW_PER_NEWTON * max(size, LEAST_FORCE), LONGEST_ARROW)
            way = force / size if is_felt else np.array([0.0, 0.0, 1.0])
            self._server.scene.add_arrows(
                "/force",
                np.array([[tool, tool + (length + 0.015) * way]]),
                RED,
                shaft_radius=0.003,
                head_radius=0.008,
                head_length=0.015,
                visible=is_felt,
            )


def _add_grid(scene: viser.SceneApi, first: Snapshot) -> viser.GridHandle:
    """The table, or the floor of a robot on wheels."""
    base, height = first.spec.base, (first.scene or Scene()).table_height or 0.0
    size, place = (1.6, -np.array(base.mount)) if base else (0.8, (0.1, 0.0, height))
    look: dict[str, Any] = {"cell_size": 0.05, "section_size": SECTION, "shadow_opacity": 0.0}
    return scene.add_grid("/table", size, size, position=place, section_color=(170,) * 3, **look)


def _add_surroundings(scene: viser.SceneApi, surroundings: Scene) -> None:
    for number, shape in enumerate(surroundings.obstacles):
        _add_solid(scene, f"/obstacles/{number}", shape_solid(shape, OBSTACLE), opacity=0.75)


def _add_solid(scene: viser.SceneApi, name: str, solid: Solid, **look: Any) -> None:
    for number, colour in enumerate(np.unique(solid.colours, axis=0)):
        corners = solid.triangles[(solid.colours == colour).all(axis=1)].reshape(-1, 3)
        faces = np.arange(len(corners)).reshape(-1, 3)
        style: dict[str, Any] = {"color": tuple(map(int, colour)), "flat_shading": True} | look
        scene.add_mesh_simple(f"{name}/{number}", corners, faces, **style)
