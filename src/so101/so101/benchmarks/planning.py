"""Planning in seeded clutter, with each plan checked again in MuJoCo.

python -m so101.benchmarks.planning [--count 200]
"""

import json
import time
from typing import NamedTuple

import mujoco
import numpy as np
import typer

from so101.session.output import progress, say
from so101_controllers.planning import Planner, PlanningError
from so101_controllers.targets.basic import Target
from so101_description.clearance.checks import Clearance
from so101_description.clearance.scene import Box, Cylinder, Scene, Shape, Sphere
from so101_description.model.dynamics import ArmModel
from so101_description.model.urdf import robot_urdf
from so101_description.robot import JOINT_COUNT, Vector

OBSTACLES = 8
ROOM = 0.003  # [m] that a query's ends have at least
CHECK_PERIOD = 0.002  # [s]


class Query(NamedTuple):
    scene: Scene
    start: Vector
    end: Vector


def cluttered_query(seed: int) -> Query:
    """Eight shapes within reach, and two poses among them that no straight move joins.

    Every fourth arm holds a cube. Nothing proves that a path exists.
    """
    rng, model = np.random.default_rng(seed), ArmModel()
    held = Box("cube", (-0.015, 0.0, 0.0), (0.03, 0.03, 0.03)) if seed % 4 == 3 else None
    while True:
        scene = Scene(tuple(_obstacle(rng, f"obstacle {n}") for n in range(OBSTACLES)), held=held)
        clearance = Clearance(scene)
        poses = rng.uniform(*model.limits, (300, JOINT_COUNT))
        tools = np.array([model.tool_position(q) for q in poses])
        among = poses[(tools[:, 0] > 0.05) & (tools[:, 2] < 0.25)]
        clear = [q for q in among if not clearance.collision(q, ROOM)]
        for start, end in zip(clear[::2], clear[1::2], strict=False):
            if clearance.first_collision(np.linspace(start, end, 100)):
                return Query(scene, start, end)


def _obstacle(rng: np.random.Generator, name: str) -> Shape:
    distance, bearing = rng.uniform(0.18, 0.38), rng.uniform(-1.6, 1.6)
    x, y = distance * np.cos(bearing), distance * np.sin(bearing)
    kind, (a, b, c) = rng.integers(3), rng.uniform(0.03, 0.1, 3)
    if kind == 0:
        return Box(name, (x, y, rng.uniform(0.0, 0.25)), (a, b, c), rpy=(0, rng.random(), bearing))
    if kind == 1:
        return Sphere(name, (x, y, rng.uniform(0.0, 0.3)), a / 2)
    return Cylinder(name, (x, y, 1.25 * c), a / 3, 2.5 * c)  # a post on the table


def mujoco_contacts(scene: Scene, trajectory: Target) -> set[tuple[str, str]]:
    """The pairs of shapes that MuJoCo's own collision detection finds overlapping on the way."""
    spec, kinds = mujoco.MjSpec.from_string(robot_urdf()), mujoco.mjtGeom
    if scene.table_height is not None:
        position = (0, 0, scene.table_height)
        spec.worldbody.add_geom(name="table", type=kinds.mjGEOM_PLANE, size=(1, 1, 1), pos=position)
    placed = [(spec.worldbody, shape) for shape in scene.obstacles]
    placed += [(spec.body("gripper_frame_link"), scene.held)] if scene.held else []
    for body, shape in placed:
        half, quaternion = np.array(shape.size) / 2, np.empty(4)
        kind, size = {
            Box: (kinds.mjGEOM_BOX, half),
            Sphere: (kinds.mjGEOM_SPHERE, half),
            Cylinder: (kinds.mjGEOM_CYLINDER, half[[0, 2, 2]]),
        }[type(shape)]
        mujoco.mju_mat2Quat(quaternion, shape.pose[:3, :3].flatten())
        body.add_geom(name=shape.name, type=kind, size=size, pos=shape.position, quat=quaternion)
    model = spec.compile()
    data, found = mujoco.MjData(model), set()
    for moment in np.arange(0.0, trajectory.duration + CHECK_PERIOD, CHECK_PERIOD).tolist():
        data.qpos[:] = trajectory.sample(moment).position
        mujoco.mj_kinematics(model, data)
        mujoco.mj_collision(model, data)
        for contact in data.contact if data.ncon else ():
            found.add((model.geom(contact.geom1).name, model.geom(contact.geom2).name))
    return found


def main(count: int = 200, seed: int = 0) -> None:
    """Plan `count` queries. A query's time covers search, shortcutting, timing and the re-check."""
    seconds, durations, colliding = [], [], 0
    with progress(f"Planning {count} queries") as advance:
        for index in range(seed, seed + count):
            scene, start, end = cluttered_query(index)
            planner = Planner(scene)
            began = time.process_time()
            try:
                plan = planner.plan(start, end)
            except PlanningError as error:
                say(f"query {index}: {error}")
                continue
            finally:
                seconds.append(time.process_time() - began)
                advance(len(seconds) / count)
            durations.append(plan.trajectory.duration)
            colliding += bool(mujoco_contacts(scene, plan.trajectory))
    result = {
        "solved_percent": 100 * len(durations) / count,
        "colliding_in_mujoco": colliding,
        "median_cpu_s": round(float(np.median(seconds)), 3),
        "p95_cpu_s": round(float(np.percentile(seconds, 95)), 3),
        "median_motion_s": round(float(np.median(durations)), 2),
    }
    print(json.dumps(result, indent=2))


if __name__ == "__main__":
    typer.run(main)
