"""One stream of actions, given to different arms under different laws."""

from pathlib import Path

import mujoco
import numpy as np

from so101.tasks.scoring import score
from so101.tasks.stream import track_as_stream
from so101.trials.paths import POLICY_RATE
from so101.trials.virtual import virtual_session
from so101_controllers.targets.sampled import SampledTarget
from so101_description.robot import Matrix, Vector
from so101_description.servo.profile import Profile
from so101_estimation.logs import Log
from so101_hardware.virtual import VirtualArm

SETTLED = 1.0  # [s] that a model rests at the path's start


def streamed(
    arm: VirtualArm,
    path: SampledTarget,
    profile: Profile | None = None,
    like: Path | Profile | None = None,
) -> Log:
    """The path as actions: under `mimic` if there is an arm to be `like`, or else `direct`."""
    law = "direct" if like is None else "mimic"
    with virtual_session(arm, profile, controller=law, like=like) as session:
        return track_as_stream(session, path, POLICY_RATE).log


def as_dataset(log: Log) -> Log:
    """What LeRobot would have stored of a run under `direct`: each action, and the reading then."""
    frames = np.flatnonzero(np.diff(np.floor(log.time * POLICY_RATE + 1e-6), prepend=-1.0))
    columns = {kind: log.column(kind)[frames] for kind in ("goal", "position")}
    return Log(np.arange(len(frames)) / POLICY_RATE, columns, log.settings, virtual=True)


def in_mujoco(file: Path, path: SampledTarget, times: Vector) -> Matrix:
    """A model's angles at `times`, in the plain loop of a training environment."""
    model = mujoco.MjModel.from_xml_path(str(file))
    model.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_CONTACT
    data, rows = mujoco.MjData(model), []
    data.qpos[: model.nu] = path.unsmoothed(0.0)
    for time in times + SETTLED:
        while data.time < time:
            data.ctrl = path.unsmoothed(np.floor((data.time - SETTLED) * POLICY_RATE) / POLICY_RATE)
            mujoco.mj_step(model, data)
        rows.append(data.qpos[: model.nu].copy())
    return np.array(rows)


def apart_mrad(log: Log, reference: Matrix) -> float:
    """The RMS distance of a log's arm joints from those of another run of the same path."""
    rows = min(len(log), len(reference))  # one may have had a cycle more
    return score(log.column("position")[:rows], reference[:rows]).rms_mrad
