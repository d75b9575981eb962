"""The gaps with which to take over servos that already have torque, so that nothing moves.

A goal register may be stale: a servo that is enabled without a goal, as by LeRobot's connect, holds
its pose whatever the register says. So the goals are believed only if the loads bear them out, or,
where no load is reported, the arm's weight. One stale goal casts doubt on all of them.
"""

import numpy as np

from so101_description.robot import ARM, GRIPPER, TICK, Vector, is_folded
from so101_description.servo.profile import Profile
from so101_hardware.feetech import registers
from so101_hardware.feetech.bus import Bus
from so101_hardware.feetech.protocol import ServoAlarm
from so101_hardware.guard.carrying import Carrying
from so101_hardware.guard.jaw import BELOW_OVERLOAD
from so101_hardware.guard.limits import GuardLimits
from so101_hardware.setup.servo_setup import jaw_overload
from so101_hardware.setup.survey import Survey

SLACK = 8 * TICK  # [rad] of gap that may show no load; under the 1° that torque-on may move a joint
LEAST_SCALE, MOST_SCALE = 0.4, 2.5  # on DUTY_PER_TICK, which is unconfirmed but alike in all six
MISFIT = 0.3  # share by which one joint's gap may differ from what its load says
FOLDED_SHARE = 0.5  # of the weight: folded links may lie on each other, or hang just above
WEIGHTLESS = TICK  # [rad] of the model's gap, under which gravity gives no sign
EASED_SHARE = 0.8  # of PROTECTIVE_TORQUE, which leaves room for the start-up force
RESQUEEZE_TIME = 0.15  # [s] for the load to bear the last goal out
EASING_TIME = 1.5  # [s] for the slowest ramp to bring a goal in from past the closed jaw


def ease_jaw(bus: Bus, found: Survey) -> bool:
    """Clear the overload alarm of a jaw that was left squeezing, without letting go.

    LeRobot leaves a jaw so whenever it has held something for two seconds, as does a program that
    is killed while it closes. The alarm ends once the demand is under PROTECTIVE_TORQUE, and
    the jaw then goes back to the guard's usual cap. Returns whether `found` is now out of date.
    """
    table, servo_id = found.tables[GRIPPER], found.ids[GRIPPER]
    if registers.STATUS.of(table) != ServoAlarm.OVERLOAD or not found.enabled[GRIPPER]:
        return False
    position = registers.PRESENT_POSITION.of(table)
    gap = registers.GOAL_POSITION.of(table) - position
    ticks_per_percent = 10 / (registers.DUTY_PER_TICK * max(registers.P_GAIN.of(table), 1))

    def squeeze(percent: float) -> None:
        most = int(percent * ticks_per_percent)
        bus.write(servo_id, registers.GOAL_POSITION, position + min(max(gap, -most), most))

    squeeze(EASED_SHARE * registers.PROTECTIVE_TORQUE.of(table))
    deadline = bus.port.now() + EASING_TIME
    while bus.read(servo_id, registers.STATUS) and bus.port.now() < deadline:
        bus.port.sleep_until(bus.port.now() + 0.01)
    squeeze(min(100 * GuardLimits.jaw_effort, BELOW_OVERLOAD * jaw_overload(table)))
    bus.port.sleep_until(bus.port.now() + RESQUEEZE_TIME)
    return True


def holding_gap(
    found: Survey, position: Vector, direction: Vector, profile: Profile, carrying: Carrying
) -> Vector:
    """[rad] at the profile's settings. `direction` is the sign of each joint's ticks."""
    enabled, p_gain = found.enabled, found[registers.P_GAIN]
    ticks = found[registers.GOAL_POSITION] - found[registers.PRESENT_POSITION]
    gap = enabled * direction * ticks * TICK * (p_gain / profile.settings.p)
    gap_per_duty = TICK / (registers.DUTY_PER_TICK * profile.settings.p)
    load = enabled * direction * found[registers.PRESENT_LOAD] * gap_per_duty
    if profile.settings.i:  # an integrator that stays on goes on carrying its joint
        enabled = enabled & (found[registers.I_GAIN] == 0)
    if not load.any():
        return enabled * _by_weight(enabled * gap, position, carrying)
    dead_band = profile.joints.dead_band
    saturated = found[registers.TORQUE_LIMIT] * gap_per_duty + dead_band
    gap = np.clip(gap, -saturated, saturated)
    scale = _scale(gap[ARM], load[ARM], dead_band[ARM])
    explained = (scale or 1.0) * np.abs(load) + dead_band * (load != 0)
    jaw = gap[GRIPPER]
    # The scale comes out too low on servos whose dead band is narrower than the one assumed.
    most = max(explained[GRIPPER], abs(load[GRIPPER]))
    if abs(jaw) > (1 + MISFIT) * most + SLACK:
        jaw = np.sign(jaw) * explained[GRIPPER]
    if scale is None:
        weight = carrying.weights(position)[0]
        # Such a joint has sagged until friction caught it, so a little more is safer than less.
        # Gears have less friction the less they carry.
        size = explained + np.minimum(carrying.stiction, np.abs(load))
        gap = size * np.sign(weight) * (np.abs(weight) > WEIGHTLESS)
    gap[GRIPPER] = jaw
    return enabled * gap


def _scale(gap: Vector, load: Vector, dead_band: Vector) -> float | None:
    """The one factor that turns every load [rad] into its gap, or None if there is none."""
    beyond, size = np.maximum(np.abs(gap) - dead_band, 0.0), np.abs(load)
    loaded = size > SLACK
    if np.unique(np.sign(gap * load)[loaded]).size > 1:  # reports differ on which sign it is
        return None
    scale = float(np.median(beyond[loaded] / size[loaded])) if loaded.sum() > 1 else 1.0
    fits = np.abs(beyond - scale * size) <= MISFIT * scale * size + SLACK
    return scale if fits.all() and LEAST_SCALE <= scale <= MOST_SCALE else None


def _by_weight(gap: Vector, position: Vector, carrying: Carrying) -> Vector:
    """`gap`, if the arm with some payload could need it; otherwise the model's."""
    if is_folded(position):
        return FOLDED_SHARE * carrying.gap(position)
    least, most = carrying.bounds(position)
    believed = np.clip(gap, least - carrying.stiction, most + carrying.stiction)
    if (np.abs(gap - believed) > carrying.stiction)[ARM].any():
        return carrying.gap(position)
    believed[GRIPPER] = min(gap[GRIPPER], believed[GRIPPER])  # a grip is kept
    return believed
