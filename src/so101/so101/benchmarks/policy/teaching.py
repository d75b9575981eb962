"""`lerobot-record` with LeRobot's own follower on a virtual arm, and then `lerobot-train`."""

import json
import sys
import time
from pathlib import Path

import numpy as np
from lerobot.datasets import LeRobotDataset
from lerobot.datasets.dataset_tools import add_features

from so101.trials import lifting
from so101.trials.ros.processes import Process
from so101_controllers.targets.basic import QuinticMove
from so101_description.errors import So101Error
from so101_description.robot import Vector
from so101_hardware.virtual import DEFAULT_ARM, PtyServer, VirtualArm, named_arm, virtual_leader

EPISODE, RESET = 4.2, 1.3  # [s]
ASIDE = np.array([0.4, 0.3])  # [m] where the cube waits between episodes
PLACE = "observation.environment_state"  # ACT needs this, or a camera
SMALL_ACT = {
    "type": "act",
    "device": "cpu",
    "push_to_hub": "false",
    "chunk_size": 30,
    "n_action_steps": 30,
    "dim_model": 64,
    "n_heads": 4,
    "dim_feedforward": 256,
    "n_encoder_layers": 2,
    "use_vae": "false",
    "dropout": 0.0,
}


class _Owner:
    """The hand on the leader, which also puts the cube out."""

    def __init__(self, follower: VirtualArm) -> None:
        self._follower, self._held = follower, lifting.START
        self._job: tuple[float, lifting.Demonstrator | QuinticMove] | None = None
        self.leader = virtual_leader(self._lead)

    def demonstrate(self, demonstrator: lifting.Demonstrator, place: Vector) -> None:
        self._follower.place_cube(lifting.centre_at(place))
        self._job = self.leader.time, demonstrator

    def go_back(self) -> bool:
        """Returns whether the cube had been lifted."""
        lifted = lifting.is_lifted(self._follower.cube_position())
        self._follower.place_cube(lifting.centre_at(ASIDE))
        self._job = self.leader.time, QuinticMove(self._held, lifting.START, 0.7 * RESET)
        return lifted

    def _lead(self, time: float) -> Vector:
        if self._job is not None:
            began, job = self._job
            if isinstance(job, QuinticMove):
                self._held = job.sample(time - began).position
            else:
                self._held = job.lead(time - began, self._follower.true_position())
        return self._held


def record(folder: Path, episodes: int) -> None:
    """Leaves `recorded`, as LeRobot wrote it, and `dataset`, which also has the cube's places."""
    follower = named_arm(DEFAULT_ARM, start=lifting.START, world=lifting.world_with(ASIDE))
    follower.drive_to(lifting.START)
    (folder / "virtual.json").write_text(follower.calibration.to_json())
    owner, random = _Owner(follower), np.random.default_rng(0)
    places = [lifting.draw_place(random) for _ in range(episodes)]
    demonstrators = [lifting.Demonstrator(place, random.uniform(0.95, 1.05)) for place in places]
    with PtyServer(follower) as robot, PtyServer(owner.leader) as teleop:
        files = {"id": "virtual", "calibration_dir": folder}
        dataset = {"repo_id": "local/lift", "root": folder / "recorded", "push_to_hub": "false"}
        dataset |= {"num_episodes": episodes, "episode_time_s": EPISODE, "reset_time_s": RESET}
        words = [
            *_options("robot", type="so101_follower", port=robot.path, **files),
            *_options("teleop", type="so101_leader", port=teleop.path, **files),
            *_options("dataset", single_task="Lift the cube", **dataset),
        ]
        lifted = 0
        with _started(folder, "lerobot-record", *words, "--play_sounds=false") as process:
            for number, (demonstrator, place) in enumerate(zip(demonstrators, places, strict=True)):
                process.wait_for(f"Recording episode {number}\n")
                owner.demonstrate(demonstrator, place)
                time.sleep(EPISODE)
                lifted += owner.go_back()
            _finish(process)
    print(f"The demonstrator lifted the cube {lifted} times of {episodes}.", flush=True)
    recorded = LeRobotDataset("local/lift", folder / "recorded")
    by_frame = np.array(places, np.float32)[np.array(recorded.hf_dataset["episode_index"])]
    feature = {"dtype": "float32", "shape": (2,), "names": ["cube_x", "cube_y"]}
    add_features(recorded, {PLACE: (by_frame, feature)}, folder / "dataset", "local/lift")
    _add_statistics(folder / "dataset", by_frame)


def train(folder: Path, steps: int) -> None:
    schedule = {
        "num_warmup_steps": 100,
        "num_decay_steps": steps,
        "peak_lr": 2e-3,
        "decay_lr": 2e-5,
    }
    words = [
        *_options("dataset", repo_id="local/lift", root=folder / "dataset"),
        *_options("policy", **SMALL_ACT),
        *_options("optimizer", type="adamw", lr=schedule["peak_lr"]),
        *_options("scheduler", type="cosine_decay_with_warmup", **schedule),
        *(f"--output_dir={folder / 'trained'}", f"--steps={steps}", "--batch_size=64"),
        *("--use_policy_training_preset=false", "--num_workers=1", "--trackio.enable=false"),
    ]
    with _started(folder, "lerobot-train", *words) as process:
        _finish(process)


def _add_statistics(root: Path, places: Vector) -> None:
    """`add_features` leaves them out, and ACT would then not normalize the place."""
    file = root / "meta" / "stats.json"
    own = {name: getattr(places, name)(axis=0).tolist() for name in ("min", "max", "mean", "std")}
    file.write_text(json.dumps(json.loads(file.read_text()) | {PLACE: own}))


def _options(group: str, **values: object) -> list[str]:
    return [f"--{group}.{name}={value}" for name, value in values.items()]


def _started(folder: Path, name: str, *words: str) -> Process:
    return Process([Path(sys.executable).with_name(name), *words], folder / f"{name}.log")


def _finish(process: Process) -> None:
    if process.wait(24 * 3600):
        raise So101Error(f"LeRobot failed:\n{process.output[-3000:]}")
