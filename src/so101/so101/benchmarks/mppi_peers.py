"""What `mppi_speed` compares with. Each function returns one step to time, on one thread."""

import math
from collections.abc import Callable
from typing import Any

import mujoco
import numpy as np
from mujoco import rollout

from so101_controllers.laws.mppi import rollouts
from so101_controllers.laws.mppi.law import Solved
from so101_controllers.laws.mppi.noise import Perturbations
from so101_description.robot import JOINT_COUNT, named_pose
from so101_description.servo.equation import KICK_FILTER
from so101_description.servo.profile import Profile
from so101_hardware.virtual.export import export_mjcf
from so101_hardware.virtual.world import World


def mujoco_step(profile: Profile, samples: int, steps: int) -> Callable[[], object]:
    """The exported arm, without contacts, at one 10 ms step a goal. No sampling and no costs."""
    model = mujoco.MjModel.from_xml_string(export_mjcf(profile, World()))
    model.opt.timestep = 0.01
    model.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_CONTACT
    data = mujoco.MjData(model)
    mujoco.mj_resetDataKeyframe(model, data, model.key("ready").id)
    whole = mujoco.mjtState.mjSTATE_FULLPHYSICS
    start = np.empty(mujoco.mj_stateSize(model, whole))
    mujoco.mj_getState(model, data, start, whole)
    noise = np.random.default_rng(0).normal(0.0, 0.01, (samples, steps, JOINT_COUNT))
    goals = named_pose("ready") + noise.cumsum(axis=1)
    return lambda: rollout.rollout(model, data, start, goals)


def pytorch_step(solved: Solved, samples: int) -> Callable[[], object]:
    """pytorch-mppi in float32, on the same equation and costs, with the horizon ready-made.

    Its state is position, velocity, filtered gap, setpoint, the last goal and its two differences.
    The costs of tool, obstacles and play, which our kernel always computes, are spared it.
    """
    import torch
    from pytorch_mppi import MPPI

    torch.set_num_threads(1)
    horizon, tuning = solved.horizon, solved.tuning
    horizon.servos["tolerance"] = horizon.servos["reluctance"] = 0.0

    def tensors(kind: Any, records: Any) -> Any:
        return kind(*(torch.tensor(records[name].copy()) for name in kind._fields))

    servo, dt = tensors(rollouts.Servo, horizon.servos), tuning.period
    course = [tensors(rollouts.Step, step) for step in horizon.course.T]
    lower, upper, lag = servo.lower, servo.upper, servo.damping
    band, limit = servo.dead_band, servo.torque_limit
    momentum = (servo.inertia - 0.5 * dt * lag).clamp(min=0.0)
    mobility, loss = 1.0 / (momentum + lag * dt), 1.0 / (1.0 - servo.load_friction)
    coasting, reach, stride = loss * lag + 0.5 * dt, loss * tuning.reach, servo.top_speed * dt
    filtering = -math.expm1(-dt / KICK_FILTER)
    kick = servo.kick * filtering / dt
    unkick = kick / (1.0 + kick)

    def nominal(step: int, q: Any, v: Any, filtered: Any) -> Any:
        goal = course[step].feedforward - tuning.stiffness * q - tuning.damping * v
        gap = goal - q - 0.5 * dt * v
        return goal - unkick * (gap - gap.clamp(-band, band) - filtered)

    first = [servo.position, servo.velocity, servo.filtered_gap]
    fades = np.exp(-0.5 * np.square(np.arange(len(course)) * dt / rollouts.HANDOVER_TIME))
    handover = [fade * (servo.first_goal - nominal(0, *first)) for fade in fades.round(6)]

    def dynamics(state: Any, offset: Any, step: int) -> Any:
        q, v, filtered, setpoint, last, change, _ = state.split(JOINT_COUNT, dim=1)
        load = course[step].load
        goal = nominal(step, q, v, filtered) + handover[step]
        easy = q + load + coasting * v
        goal = (goal + offset).clamp(easy - reach, easy + reach).clamp(lower, upper)
        setpoint = goal.clamp(setpoint - stride, setpoint + stride)
        gap = setpoint - q - 0.5 * dt * v
        beyond = gap - gap.clamp(-band, band)
        rise = beyond - filtered
        drive = (beyond + kick * rise).clamp(-limit, limit)
        dry = servo.friction + servo.load_friction * drive.abs()
        dry += servo.stribeck * torch.exp(-v.abs() / servo.stribeck_speed)
        push = momentum * v + (drive - load) * dt
        after = (push - push.clamp(-dry * dt, dry * dt)) * mobility
        moved = goal - last
        q, filtered = q + 0.5 * dt * (v + after), filtered + filtering * rise
        return torch.cat([q, after, filtered, setpoint, goal, moved, moved - change], dim=1)

    def cost(state: Any, offset: Any, step: int) -> Any:
        q, jerk = state[:, :JOINT_COUNT], state[:, -JOINT_COUNT:]
        total = (q - course[step].target).square()
        total += rollouts.BARRIER * (q - q.clamp(lower, upper)).square()
        total += (tuning.chatter * jerk).square() + (tuning.effort * offset).square()
        return total.sum(dim=1)

    change = servo.last_goal - servo.goal_before
    start = torch.cat([*first, servo.setpoint, servo.last_goal, change, change])
    state, nothing, total = start[None], torch.zeros(1, JOINT_COUNT), 0.0
    for step in range(len(course)):
        state = dynamics(state, nothing, step)
        total += float(cost(state, nothing, step))
    if not np.isclose(total, _nominal_cost(solved), rtol=0.05):
        raise AssertionError("the peer's model is no longer the kernel's")

    peer = MPPI(
        dynamics,
        cost,
        len(start),
        noise_sigma=1e-5 * torch.eye(JOINT_COUNT),
        num_samples=samples,
        horizon=len(course),
        lambda_=1e-6,
        step_dependent_dynamics=True,
    )
    return torch.inference_mode()(lambda: peer.command(start))


def _nominal_cost(solved: Solved) -> float:
    horizon, tuning, errors, _ = solved
    zeros, path = np.zeros_like(errors[0]), np.empty_like(errors[:1])
    nominal = Perturbations(np.ones(1, np.float32), zeros[:, None].copy())
    return sum(
        float(rollouts.roll_out(horizon, tuning, joint, zeros, nominal, 0.0, errors, path)[0])
        for joint in range(JOINT_COUNT)
    )
