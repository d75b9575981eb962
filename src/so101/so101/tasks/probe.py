"""One joint's step response, sag and stiffness, under chosen servo gains."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from so101.session.opening import Session, open_session
from so101.tasks.identify import GoalRows, unassisted
from so101.tasks.restoring import port_of, restoring
from so101_description.clearance.scene import Scene
from so101_description.errors import So101Error
from so101_description.model.dynamics import ArmModel
from so101_description.pair.seat import Seat
from so101_description.robot import JOINT_COUNT, JOINT_NAMES, TICK, Vector
from so101_description.servo.equation import band
from so101_description.servo.profile import STOCK_P, Profile, ServoSettings
from so101_estimation.logs import Log
from so101_hardware.feetech import registers
from so101_hardware.setup.calibration import Calibration

if TYPE_CHECKING:
    from so101_hardware.virtual import VirtualArm

# [rad] Reaching out, so that gravity loads the joints, and high enough to sag at the lowest P.
POSE = np.array([0.0, 0.0, -0.3, 0.0, 0.0, 0.5])
RATE = 100.0  # [Hz]
# All six servos run with the probed gains, as the guard's limits hold for one setting. Below this
# P the arm sags onto the table; the upper limits are chosen short of violent oscillation.
P_RANGE, MOST_D = (8, 64), 128
STEP_RANGE = (0.02, 0.2)  # [rad]
RUN_UP = 0.2  # [rad] more than the friction band of a worn joint at the lowest P
HOLD = 1.5  # [s]
LEAST_LOAD = 0.08  # [N m] a lighter joint's sag is lost in its friction
# [rad at P = 16] The servo's integrator takes over gravity and friction. The estimator knows
# nothing of it and sees a push of this size, so the watchdog's threshold is raised by as much.
INTEGRATOR_GAP = 0.15
RESTORED = (
    *(registers.P_GAIN, registers.I_GAIN, registers.D_GAIN),
    *(registers.MAX_ACCELERATION, registers.ACCELERATION),
)


@dataclass(frozen=True)
class Response:
    """A step of the goal, from the row in which it was written. Times are None without motion."""

    time: Vector  # [s]
    travel: Vector  # [rad] in the step's direction
    delay: float | None  # [s] to the first reading that has moved by two ticks
    rise: float | None  # [s] from 10 to 90 % of the final travel
    overshoot: float  # [rad]
    ripple: float  # [rad] peak to peak in the last half second


@dataclass(frozen=True)
class Probe:
    settings: ServoSettings
    log: Log
    up: Response
    down: Response
    load: float  # [N m] of gravity
    sag: float  # [rad] with the load, midway between the rests from either side
    friction_band: float  # [rad] between those rests
    stiffness: float | None  # [N m/rad]; None without a load, or when I takes the sag away


def check_probe(settings: ServoSettings, step: float) -> None:
    p, i, d = settings.p, settings.i, settings.d
    if not (P_RANGE[0] <= p <= P_RANGE[1] and 0 <= 2 * i <= p and 0 <= d <= MOST_D):
        raise So101Error(
            f"P {p}, I {i}, D {d} could let the arm fall or shake; give a P from {P_RANGE[0]} to "
            f"{P_RANGE[1]}, an I from 0 to half of P, and a D from 0 to {MOST_D}"
        )
    if not STEP_RANGE[0] <= step <= STEP_RANGE[1]:
        raise So101Error(f"--step is {step:g}; give {STEP_RANGE[0]} to {STEP_RANGE[1]} rad")


def probe(
    device: "str | VirtualArm",
    joint: int | str,
    settings: ServoSettings = ServoSettings(),  # noqa: B008 (frozen)
    step: float = 0.1,
    calibration: Calibration | None = None,
    profile: Profile | None = None,
    ask: bool = False,
    scene: Scene | None = None,
    model: str | None = None,
    seat: Seat | None = None,
) -> Probe:
    """Measure one joint's answer to a `step` [rad] under `settings`, on a port that is not open.

    The arm then parks, and the servos' gains are put back as they were found.
    """
    check_probe(settings, step)
    if joint not in (*JOINT_NAMES, *range(JOINT_COUNT)):
        raise So101Error(f"no joint is named {joint!r}; choose from {', '.join(JOINT_NAMES)}")
    if profile is not None:  # only the guard and the stiffness's small corrections rely on it
        profile = replace(profile, settings=replace(profile.settings, i=settings.i, d=settings.d))
    port = device if isinstance(device, str) else port_of(device)
    opening = open_session(
        port,
        calibration,
        profile,
        "direct",
        RATE,
        ask=ask,
        settings=settings,
        scene=scene,
        model=model,
        seat=seat,
    )
    with restoring(device, calibration, RESTORED), opening as session:
        if session.watchdog is not None and settings.i:  # it stays so for the park
            limits = session.watchdog.limits
            unknown_gap = INTEGRATOR_GAP * STOCK_P / settings.p
            session.watchdog.limits = replace(limits, contact_gap=limits.contact_gap + unknown_gap)
            session.watchdog.reset()
        index = JOINT_NAMES.index(joint) if isinstance(joint, str) else joint
        return step_response(session, index, step)


def step_response(session: Session, joint: int, step: float = 0.1) -> Probe:
    """Go to POSE, come to rest from below and step up, then from above and step down."""
    slope = np.linspace(0.0, 1.0, round(RATE))
    hold = np.ones(round(HOLD * RATE))
    first = [-RUN_UP * slope, -RUN_UP * slope[::-1], 0.0 * hold, step * hold]
    second = [step + (RUN_UP - step) * slope, RUN_UP * slope[::-1], 0.0 * hold, -step * hold]
    offsets = np.concatenate([*first, *second, -step * slope[::-1]])
    goals = POSE + np.outer(offsets, np.eye(JOINT_COUNT)[joint])
    session.check_path(goals)
    with unassisted(session, session.arm.settings.acceleration):
        session.move_to(POSE, record=False)
        log = session.follow(GoalRows(goals, RATE)).log
    up_time = sum(map(len, first[:-1])) / RATE
    down_time = up_time + (len(hold) + sum(map(len, second[:-1]))) / RATE
    return _measure(log, joint, session.arm.profile, up_time, down_time)


def _measure(log: Log, joint: int, profile: Profile, up_time: float, down_time: float) -> Probe:
    position, goal = log.column("position"), log.column("goal")
    rests = [(log.time > time - 0.4) & (log.time < time - 0.05) for time in (up_time, down_time)]
    gaps = np.array([np.mean((goal - position)[rows, joint]) for rows in rests])
    model = ArmModel.of(profile)
    load = np.mean([model.gravity(position[rows].mean(axis=0))[joint] for rows in rests])
    # Friction pulls one way at one rest and the other way at the other, so it drops out.
    beyond = np.array([band(gap, profile.joints.dead_band[joint]) for gap in gaps])
    carrying = np.mean(beyond - profile.joints.load_friction[joint] * np.abs(beyond) * [1.0, -1.0])
    weighed = abs(load) >= LEAST_LOAD and profile.settings.i == 0 and load * carrying > 0.0
    return Probe(
        profile.settings,
        log,
        _response(log, joint, up_time, 1.0),
        _response(log, joint, down_time, -1.0),
        float(abs(load)),
        float(gaps.mean() * (np.sign(load) if abs(load) >= LEAST_LOAD else 1.0)),
        float(gaps[0] - gaps[1]),
        float(load / carrying) if weighed else None,
    )


def _response(log: Log, joint: int, start: float, direction: float) -> Response:
    rows = (log.time >= start - 0.5 / RATE) & (log.time < start + HOLD - 0.05)
    time, position = log.time[rows] - log.time[rows][0], log.column("position")[rows, joint]
    travel = direction * (position - position[0])
    end = travel[time > time[-1] - 0.5]
    final = float(end.mean())

    def reaching(level: float) -> float:
        row = int(np.argmax(travel >= level))
        return float(np.interp(level, travel[row - 1 : row + 1], time[row - 1 : row + 1]))

    moved = final > 4 * TICK
    return Response(
        time,
        travel,
        float(time[np.argmax(travel > 1.5 * TICK)]) if moved else None,
        reaching(0.9 * final) - reaching(0.1 * final) if moved else None,
        max(float(travel.max()) - final, 0.0),
        float(np.ptp(end)),
    )
