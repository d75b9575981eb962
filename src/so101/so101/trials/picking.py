"""One trial of pick and place, scored from the simulator's truth."""

import gc
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from so101.tasks.pick import PickAndPlace
from so101.trials.pick_scene import CUBE_SIZE, OverheadCamera, TableTop, miscalibrated_arm
from so101.trials.virtual import virtual_session
from so101_description.errors import So101Error
from so101_description.robot import SO101, Matrix, RobotSpec, Vector
from so101_estimation.camera.board import Image
from so101_estimation.camera.cube import CubePose, find_cube

CAMERA_SEED = 0  # the same for every scene, so that any scene can be run again alone
TOLERANCE = 0.01  # [m] from the cube's centre to its destination


class Moment(NamedTuple):
    time: float
    step: str
    joints: Vector
    base_from_cube: Matrix


@dataclass
class PickTrial:
    seed: int
    top: TableTop
    image: Image | None = None  # kept, like the moments, only if the trial is filmed
    seen_error: float | None = None  # [m] of the cube's position, as found in the image
    place_error: float | None = None  # [m] of its position at the end
    failure: str = ""
    moments: list[Moment] = field(default_factory=list)
    spec: RobotSpec = SO101


def run_trials(
    seed: int, count: int, on_progress: Callable[[float], None], spec: RobotSpec = SO101
) -> list[PickTrial]:
    """Scenes `seed` onwards, under one camera. The first is filmed."""
    camera, trials = OverheadCamera(np.random.default_rng(CAMERA_SEED), spec), []
    for index in range(count):
        trials.append(run_trial(seed + index, camera, film=index == 0))
        gc.collect()  # a finished simulation is megabytes in reference cycles
        on_progress(len(trials) / count)
    return trials


def run_trial(seed: int, camera: OverheadCamera, film: bool = False) -> PickTrial:
    """A success leaves the cube within TOLERANCE, the obstacle untouched and the arm parked."""
    rng = np.random.default_rng(seed)
    top = TableTop.random(rng, camera.spec)
    arm, profile = miscalibrated_arm(top, rng, camera.spec)
    image = camera.photograph(top, arm, rng)
    trial = PickTrial(seed, top, image if film else None, spec=camera.spec)
    step = "pick"

    def watch(*_: object) -> None:
        truth = arm.truth()
        for contact in truth.contacts:
            if top.obstacle.name in (contact.body, contact.other) and not trial.failure:
                trial.failure = f"{contact.body} touched {contact.other}"
        if film:
            trial.moments.append(Moment(truth.time, step, truth.position, truth.cubes["cube"]))

    def cube_error(position: Vector) -> float:
        return float(np.linalg.norm(arm.truth().cubes["cube"][:3, 3] - position))

    try:
        known = camera.calibrated
        cube = find_cube(image, known.intrinsics, known.base_from_camera(), CUBE_SIZE)
        trial.seen_error = cube_error(cube.position)
        with virtual_session(arm, profile, parks=True, scene=top.scene) as session:
            session.observers.append(watch)
            task, placed = PickAndPlace(session, top.scene, CUBE_SIZE), CubePose(top.destination, 0)
            task.pick(cube)
            step = "place"
            task.place(placed)
            step = "withdraw"
            task.withdraw(placed)
    except So101Error as error:
        trial.failure = trial.failure or f"{step}: {error}"
        return trial
    trial.place_error = cube_error(top.destination)
    if not trial.failure and trial.place_error > TOLERANCE:
        trial.failure = f"the cube ended {1000 * trial.place_error:.0f} mm from its destination"
    return trial
