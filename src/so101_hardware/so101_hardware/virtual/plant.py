"""The mechanism behind the servos: MuJoCo, stepped with the motors' torques and friction."""

from collections.abc import Callable
from typing import Any

import mujoco
import numpy as np

from so101_description.robot import JOINT_COUNT, JOINT_NAMES, TOOL_FRAME, Matrix, Vector
from so101_description.servo.profile import PARAMETER_NAMES, Profile
from so101_hardware.feetech import registers as reg
from so101_hardware.virtual.gears import LEAST_COMPLIANCE, MECHANICAL_FACTS, link_armature
from so101_hardware.virtual.mjcf import GEAR, PLAY, TWIST
from so101_hardware.virtual.motor import MOTOR, STEP, queue_goal, sample_motors, step_motors
from so101_hardware.virtual.physics import Physics, aim_at_surfaces
from so101_hardware.virtual.truth import Contact, Truth
from so101_hardware.virtual.world import Mechanics, World

LONGEST_SETTLING = 3.0  # [s]


class Plant:
    """One arm in the physics, whose names there start with `prefix`.

    Attributes:
        hands: Scripts and their start times. Before each step they add to `tool_force` and
            `joint_torque`.
    """

    def __init__(
        self,
        profile: Profile,
        mechanics: Mechanics,
        world: World,
        seed: int = 0,
        physics: Physics | None = None,
        prefix: str = "",
    ) -> None:
        self.physics = physics = physics or Physics(mechanics, world, profile.spec)
        self.model = model = physics.model
        self.data, self._view = physics.data, physics.spare
        self.hands: list[tuple[Callable[[Plant, float], None], float]] = []
        self.tool = model.body(prefix + TOOL_FRAME).id
        self.tool_force: Vector = self.data.xfrc_applied[self.tool, :3]
        self._cubes = [cube.name for cube in world.cubes]

        # Only cubes have more than one coordinate, and they come last: qpos and qvel index alike.
        self.joints = np.array([model.joint(prefix + name).id for name in JOINT_NAMES])
        self._root = model.body_rootid[self.tool]
        self._own = slice(int(self.joints[0]), int(self.joints[-1]) + 1)
        own = range(self._own.start, self._own.stop)
        self._to_links = np.zeros((JOINT_COUNT, len(own)))
        self._to_shafts = self._to_links.copy()
        self.motors = np.zeros(JOINT_COUNT, MOTOR)
        dofs = {model.joint(dof).name.removeprefix(prefix): own.index(dof) for dof in own}
        for joint, name in enumerate(JOINT_NAMES):
            inner, outer = [name, name + GEAR], [name + PLAY, name + TWIST]
            self._to_shafts[joint, [dofs[part] for part in inner if part in dofs]] = 1.0
            self._to_links[joint, [dofs[part] for part in inner + outer if part in dofs]] = 1.0
            self.motors["gear_dof"][joint] = own[dofs[name + GEAR]] if name + GEAR in dofs else -1
        self._set_motors(profile, mechanics, seed)
        self.motors["dof"] = self.joints
        self.joint_torque: Vector = self.motors["external_torque"]
        self._qpos, self._qvel = self.data.qpos, self.data.qvel
        self._outputs = (self.data.qfrc_applied, model.dof_frictionloss, model.dof_armature)
        self._compile_kernels()
        physics.movers.append(self._move)

    def _set_motors(self, profile: Profile, mechanics: Mechanics, seed: int) -> None:
        motors, joints, settings = self.motors, profile.joints, profile.settings
        for name in PARAMETER_NAMES:
            motors[name] = getattr(joints, name)
        for name in (*MECHANICAL_FACTS, "supply_sag", "flicker"):
            motors[name] = getattr(mechanics, name)
        motors["stiffness"] /= settings.p
        motors["startup"] *= settings.p
        motors["kick"] *= settings.p / max(settings.d, 1)
        motors["profile_d"] = settings.d
        motors["rated_voltage"] = motors["voltage"] = motors["supply"] = profile.voltage
        motors["gear_compliance"] = joints.geared * joints.gear_compliance.clip(LEAST_COMPLIANCE)
        random = np.random.default_rng(seed)
        motors["cogging_phase"], motors["mesh_phase"] = random.uniform(
            0, 2 * np.pi, (2, JOINT_COUNT)
        )
        motors["random"] = random.integers(1, 2**31 - 1, JOINT_COUNT)
        for joint in np.flatnonzero(joints.geared):  # MuJoCo scales its constraints by the inertia
            self.model.dof_armature[self.joints[joint]] = link_armature(motors[joint], STEP)
        if joints.geared.any():
            mujoco.mj_setConst(self.model, self._view)

    def _compile_kernels(self) -> None:
        """Compile now, so that the first packets are not answered late."""
        spare = self.motors.copy()
        queue_goal(spare, 0, 0.0)
        step_motors(spare, 0.0, self._qpos, self._qvel, *(a.copy() for a in self._outputs))
        sample_motors(spare, self._qpos, self._qvel, 0.0)

    @property
    def time(self) -> float:
        return self.physics.time

    @property
    def step_time(self) -> float:
        """The time [s] of the state in `data`."""
        return self.physics.steps * STEP

    def advance(self, time: float) -> None:
        self.physics.advance(time)

    def _move(self, now: float) -> None:
        if self.hands:
            self.tool_force[:] = self.joint_torque[:] = 0.0
            for hand, since in self.hands:
                hand(self, now - since)
        step_motors(self.motors, now, self._qpos, self._qvel, *self._outputs)

    def sample(self) -> None:
        """Bring the servos' feedback registers up to date."""
        sample_motors(self.motors, self._qpos, self._qvel, self.physics.ahead)

    def place(self, position: Vector) -> None:
        """Put the arm at rest in a pose."""
        self._qpos[self._own] = self._qvel[self._own] = 0.0
        self._qpos[self.joints] = position
        mujoco.mj_forward(self.model, self.data)
        aim_at_surfaces(self.model, self.data)
        mujoco.mj_fwdConstraint(self.model, self.data)
        motors, weight = self.motors, self.data.qfrc_bias[self.joints]
        twist = 0.5 * motors["play"] * np.tanh(weight / 0.01) + motors["gear_compliance"] * weight
        motors["rotor"], motors["rotor_speed"] = position + twist, 0.0

    def settle(self) -> None:
        """Let things fall into place before the clock starts."""
        while self.time < LONGEST_SETTLING:
            self.advance(self.time + 0.1)
            if np.abs(self._qvel[self._own]).max() < 1e-3:
                break
        self._qvel[:] = self.motors["speed"] = self.motors["rotor_speed"] = 0.0
        self.physics.restart_clock()

    def set_range(self, joint: int, lower: float, upper: float) -> None:
        """Stop a joint's output shaft at these angles [rad]."""
        gear = self.motors["gear_dof"][joint]
        slack = self.model.jnt_range[gear, 1] if gear >= 0 else 0.0
        self.model.jnt_range[self.joints[joint]] = lower + slack, upper - slack

    def set_payload(self, mass: float) -> None:
        self.model.body_mass[self.tool] = mass
        mujoco.mj_setConst(self.model, self._view)

    def _coordinates(self) -> Vector:
        ago = self.physics.ahead
        return self._qpos[self._own] - ago * self._qvel[self._own]

    def shaft_position(self) -> Vector:
        return self._to_shafts @ self._coordinates()

    def link_position(self) -> Vector:
        return self._to_links @ self._coordinates()

    def tool_position(self) -> Vector:
        """At `step_time`. MuJoCo's own figure is a step old, and a spring on that would ring."""
        mujoco.mj_kinematics(self.model, self.data)
        return np.asarray(self.data.xpos[self.tool])

    def view(self) -> Any:
        """An MjData posed at `time`, to draw. It is overwritten by the next call."""
        view = self._view
        view.qpos[:], view.time = self._qpos, self.time
        mujoco.mj_integratePos(self.model, view.qpos, self._qvel, self.time - self.step_time)
        mujoco.mj_kinematics(self.model, view)
        return view

    def truth(self) -> Truth:
        view, motors = self.view(), self.motors
        contacts = self.contacts()
        on_arm = [c for c in contacts if self._is_link(c.body) and not self._is_link(c.other)]
        return Truth(
            time=self.time,
            position=self._to_links @ view.qpos[self._own],
            velocity=self._to_links @ self._qvel[self._own],
            shaft_position=self._to_shafts @ view.qpos[self._own],
            drive=motors["drive"] * motors["direction"],
            torque_on=motors["table"][:, reg.TORQUE_ENABLE.address] == 1,
            temperature_c=motors["temperature"].copy(),
            tool_pose=_pose(view, self.tool),
            tool_force=sum((c.force for c in on_arm), self.tool_force.copy()),
            external_torque=self._external_torque(),
            contacts=contacts,
            cubes={name: _pose(view, self.model.body(name).id) for name in self._cubes},
        )

    def _is_link(self, name: str) -> bool:
        body = mujoco.mj_name2id(self.model, mujoco.mjtObj.mjOBJ_BODY, name)
        return bool(body >= 0 and self.model.body_rootid[body] == self._root)

    def contacts(self) -> tuple[Contact, ...]:
        """Those that carried a force during the last step."""
        model, data, found, wrench = self.model, self.data, [], np.zeros(6)
        for index in range(data.ncon):
            mujoco.mj_contactForce(model, data, index, wrench)
            if wrench[0] <= 0.0:
                continue
            contact = data.contact[index]
            other, body = (self.name_of(geom) for geom in contact.geom)
            force = wrench[:3] @ contact.frame.reshape(3, 3)  # on the second geom
            if self._rank(other) < self._rank(body):
                body, other, force = other, body, -force
            found.append(Contact(body, other, contact.pos.copy(), force, float(wrench[0])))
        return tuple(found)

    def name_of(self, geom: int) -> str:
        body = self.model.geom_bodyid[geom]
        return str((self.model.body(body) if body else self.model.geom(geom)).name)

    def _rank(self, name: str) -> int:
        return 0 if self._is_link(name) else 1 if name in self._cubes else 2

    def _external_torque(self) -> Vector:
        model, data = self.model, self.data
        torque = np.zeros(model.nv)
        if data.nefc > data.nf:  # more than dry friction is acting
            outside = data.efc_force.copy()
            outside[: data.nf] = 0.0
            mujoco.mj_mulJacTVec(model, data, torque, outside)
        if self.hands:
            point = data.xpos[self.tool]
            mujoco.mj_applyFT(model, data, self.tool_force, np.zeros(3), point, self.tool, torque)
        return torque[self.joints] + self.joint_torque


def _pose(data: Any, body: int) -> Matrix:
    pose = np.zeros((4, 4))
    pose[:3, :3], pose[:3, 3], pose[3, 3] = data.xmat[body].reshape(3, 3), data.xpos[body], 1.0
    return pose
