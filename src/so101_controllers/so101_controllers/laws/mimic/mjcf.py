"""The other arm as the MuJoCo model in which a policy was trained."""

from pathlib import Path
from typing import Any

import mujoco
import numpy as np

from so101_description.errors import So101Error
from so101_description.model.dynamics import ArmModel
from so101_description.robot import JOINT_COUNT, JOINT_NAMES, Vector, named_pose

STATE = mujoco.mjtState.mjSTATE_INTEGRATION
STEPS = (0.001, 0.01)  # [s] a shorter step of the model is lengthened, and a longer one shortened
OTHER_ZERO = 0.35  # [rad] between the middles of a joint's range in the model and on the arm
OTHER_AXIS = 0.35  # the cosine between two joints' axes may differ by this much from the arm's


class MjcfTwin:
    """The model's own actuators, joints and masses, stepped by MuJoCo. It touches nothing."""

    def __init__(self, path: Path) -> None:
        try:
            self._model = model = mujoco.MjModel.from_xml_path(str(path))
        except ValueError as error:
            raise So101Error(f"MuJoCo cannot load it ({' '.join(str(error).split())})") from None
        model.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_CONTACT
        self.step = model.opt.timestep = float(np.clip(model.opt.timestep, *STEPS))
        self._data, self._actuators = mujoco.MjData(model), _servos(model)
        joints = model.actuator_trnid[self._actuators, 0]
        self._angles = model.jnt_qposadr[joints]
        self._per_radian = -model.actuator_biasprm[self._actuators, 1]
        self._per_radian *= model.actuator_gear[self._actuators, 0]
        self._per_radian /= model.actuator_gainprm[self._actuators, 0]
        # Without contacts, a cube would fall for ever.
        self._loose = model.dof_treeid != model.dof_treeid[model.jnt_dofadr[joints[0]]]
        self._check_frames(joints)

    def place(self, position: Vector) -> None:
        model, data = self._model, self._data
        mujoco.mj_resetData(model, data)
        data.qpos[self._angles], data.ctrl[self._actuators] = position, self._per_radian * position
        for actuator in self._actuators:
            if samples := model.actuator_history[actuator, 0]:
                goals = np.full((samples, 1), data.ctrl[actuator])
                mujoco.mj_initCtrlHistory(model, data, actuator, None, goals)
            if (filtered := model.actuator_actadr[actuator]) >= 0:
                data.act[filtered] = data.ctrl[actuator]

    def advance(self, steps: int, goal: Vector) -> Vector:
        data = self._data
        if steps:
            data.ctrl[self._actuators] = self._per_radian * goal
            data.qvel[self._loose] = 0.0
            mujoco.mj_step(self._model, data, steps)
        return np.asarray(data.qpos[self._angles])

    def save(self) -> Any:
        state = np.empty(mujoco.mj_stateSize(self._model, STATE))
        mujoco.mj_getState(self._model, self._data, state, STATE)
        return state

    def restore(self, state: Any) -> None:
        mujoco.mj_setState(self._model, self._data, state, STATE)

    def _check_frames(self, joints: Any) -> None:
        """Its angles must mean what the arm's do, or it would sag the wrong way."""
        model, arm, pose = self._model, ArmModel(), named_pose("ready")
        middles = model.jnt_range[joints].mean(axis=1) - np.mean(arm.limits, axis=0)
        differs = (np.abs(middles) > OTHER_ZERO) & (model.jnt_limited[joints] > 0)
        self.place(pose)
        mujoco.mj_kinematics(model, self._data)
        theirs, ours = self._data.xaxis[joints], arm.link_poses(pose)[1:-1, :3, 2]
        differs[1:] |= np.abs(np.diag(theirs @ theirs.T - ours @ ours.T, 1)) > OTHER_AXIS
        if differs[:4].any():  # the other two carry next to no weight
            raise So101Error(
                f"its {JOINT_NAMES[int(differs.argmax())]} has another zero or direction than "
                "LeRobot's; give a model like the makers' so101_new_calib.xml"
            )


def _servos(model: Any) -> Any:
    """The six position actuators, from the base out."""
    joints = model.actuator_trnid[:, 0]
    found = [
        actuator
        for actuator in np.argsort(joints)
        if model.actuator_trntype[actuator] == mujoco.mjtTrn.mjTRN_JOINT
        and model.jnt_type[joints[actuator]] == mujoco.mjtJoint.mjJNT_HINGE
        and model.actuator_biasprm[actuator, 1] < 0.0 < model.actuator_gainprm[actuator, 0]
    ]
    if len(found) != JOINT_COUNT:
        raise So101Error(
            f"it has {len(found)} position actuators on hinges; give a model of one arm, "
            f"with {JOINT_COUNT}"
        )
    return np.array(found)
