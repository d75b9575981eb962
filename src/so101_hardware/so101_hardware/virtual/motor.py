"""The compiled inner loop of the six servos: dead time, ramp, PID, motor and protections.

The kernels read settings straight from each servo's control table. Angles and torques are signed
like the servo's ticks; `direction` turns them into the joint's.

MuJoCo's Euler step is a leapfrog: positions lie on the steps and velocities between them. Taking
the goal's mean over the step around each position, and adding half a step of damping to the
rotor's inertia (which makes the damping trapezoidal), keeps the response second-order accurate.
"""

import math
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from so101_description.compiling import kernel, subroutine
from so101_description.robot import TICK, Vector
from so101_description.servo.equation import band, friction_magnitude, kicked, ramp_step
from so101_description.servo.profile import ACCELERATION_UNIT, PARAMETER_NAMES, RAMP_TOP_SPEED
from so101_hardware.feetech import registers as reg
from so101_hardware.feetech.protocol import ServoAlarm
from so101_hardware.virtual.gears import GEAR_FIELDS, link_armature, step_gears

STEP = 0.002  # [s] of physics
QUEUE = 256  # goals that can be waiting out the dead time
REFERENCE_TEMPERATURE_C = 25.0  # of the air, and of the servo that a profile describes
COPPER = 0.004  # [1/K] rise of the winding's resistance
BACK_EMF_SHARE = 0.9  # of the damping; the rest is viscous. From Rhoban's BAM fit of this servo
STALL_CURRENT = 2.6  # [A] rated 2.5 for the 7.4 V type and 2.7 for the 12 V one
HEAT_CAPACITY = 30.0  # [J/K] a guess, as is the next: a stall reaches 70 °C in 1 to 2 minutes
THERMAL_RESISTANCE = 12.0  # [K/W] to the air
SPEED_FILTER = 0.01  # [s] lag of PRESENT_VELOCITY, which counts ticks over 20 ms
CREEP = 2e-5  # [rad/s] more than MuJoCo lets a joint slip that friction holds
FACTORY_STARTUP_FORCE = 16  # [0.1 %] what a profile's `startup` stands for
SPEED_QUANTUM = 50  # [tick/s]
STALL_TRAVEL = 50 * TICK  # moving this far restarts the overload timer
SPEED_MODE, DUTY_MODE, STEP_MODE = reg.SPEED_MODE, 2, 3
FINE_SPEED_UNIT, ZERO_IS_FULL_SPEED = 0x04, 0x08  # bits of PHASE
VOLTAGE, TEMPERATURE = int(ServoAlarm.VOLTAGE), int(ServoAlarm.TEMPERATURE)
CURRENT, OVERLOAD = int(ServoAlarm.CURRENT), int(ServoAlarm.OVERLOAD)

FIRMWARE_FACTS = (
    *("brakes_when_off", "load_sign", "integral_rate", "derivative_time"),
    *("overload_latches", "duty_from_ticks"),
)
_NUMBERS = (
    # The profile's, but `stiffness` is per count of P, `kick` for P = D = 1, `startup` for P = 1.
    *PARAMETER_NAMES,
    *GEAR_FIELDS,
    *("supply_sag", "flicker"),
    "supply",  # [V] `voltage`, less the sag
    "noise",  # [tick] on the encoder's present count
    *("rated_voltage", "voltage", "temperature", "heating", "direction", "external_torque"),
    *FIRMWARE_FACTS,
    "profile_d",  # the D gain whose effect the profile's damping already holds
    "origin",  # [tick] what the servo counts, over any number of turns, at joint angle zero
    "shown_offset",  # [tick] whole turns that multi-turn feedback adds to the count
    "acceleration",  # [100 ticks/s²] as latched from registers 41 and 85
    "goal",  # the latest that is past its dead time
    *("setpoint", "setpoint_speed", "integral", "slow_error"),
    *("duty", "drive", "current", "speed"),
    "load",  # the duty as the firmware counts it
    *("overload_time", "overload_position", "overload_sign", "over_current_time"),
)
_COUNTS = ("dof", "gear_dof", "duty_sign_bit", "goals_written", "goals_taken", "random")
MOTOR = np.dtype(
    [(name, np.float64) for name in _NUMBERS]
    + [(name, np.int64) for name in _COUNTS]
    + [("due", np.float64, QUEUE), ("waiting", np.float64, QUEUE), ("table", np.uint8, 88)],
    align=True,
)
Motors: TypeAlias = NDArray[np.void]  # of MOTOR records
Table: TypeAlias = NDArray[np.uint8]


@subroutine
def _word(table: Table, address: int) -> int:
    return int(table[address]) + 256 * int(table[address + 1])


@subroutine
def _signed(table: Table, address: int, sign_bit: int) -> int:
    word = _word(table, address)
    magnitude = word & ((1 << sign_bit) - 1)
    return -magnitude if word >> sign_bit & 1 else magnitude


@subroutine
def _put(table: Table, address: int, value: int, sign_bit: int) -> None:
    word = min(abs(value), (1 << sign_bit) - 1) | (1 << sign_bit if value < 0 else 0)
    table[address], table[address + 1] = word & 0xFF, word >> 8


@subroutine
def _within(value: float, limit: float) -> float:
    return min(max(value, -limit), limit)


@subroutine
def _at_shaft(motor: Any, values: Vector) -> float:
    """The output shaft's angle or speed: the rotor's, plus that of any play in the gears."""
    return values[motor.dof] + (values[motor.gear_dof] if motor.gear_dof >= 0 else 0.0)


@subroutine
def _count(motor: Any, angle: float) -> int:
    return math.floor(motor.direction * angle / TICK + motor.origin + motor.noise + 0.5)


@subroutine
def _nearly_normal(motor: Any) -> float:
    """The next number of this motor's own seeded stream: the sum of three uniform ones."""
    total = 0.0
    for _ in range(3):
        motor.random = motor.random * 48271 % 2147483647
        total += motor.random / 2147483647
    return 2.0 * total - 3.0


@kernel
def queue_goal(motors: Motors, joint: int, time: float) -> None:
    """Start the dead time of the goal that has just been written to the table."""
    motor: Any = motors[joint]
    table = motor.table
    ticks = _signed(table, reg.GOAL_POSITION.address, 15)
    low, high = _word(table, reg.MIN_POSITION.address), _word(table, reg.MAX_POSITION.address)
    goal = (min(max(ticks, low), high) if low or high else ticks) * TICK
    backlog = motor.goals_written - motor.goals_taken
    if table[reg.OPERATING_MODE.address] == STEP_MODE and not (low or high):
        goal += motor.waiting[(motor.goals_written - 1) % QUEUE] if backlog else motor.goal
    if backlog < QUEUE:  # a flood of goals replaces the newest
        motor.goals_written += 1
    slot = (motor.goals_written - 1) % QUEUE
    motor.due[slot], motor.waiting[slot] = time + motor.dead_time, goal


@subroutine
def _mean_goal(motor: Any, time: float, low: float, high: float) -> float:
    """The delayed goal, averaged over the step whose middle is `time`.

    Goals beyond `low` and `high` saturate the drive, so they weigh no more than those do.
    """
    end = time + 0.5 * STEP
    mean, taken = min(max(motor.goal, low), high), motor.goals_taken
    while motor.goals_taken < motor.goals_written:
        slot = motor.goals_taken % QUEUE
        if motor.due[slot] >= end:
            break
        change = min(max(motor.waiting[slot], low), high) - min(max(motor.goal, low), high)
        mean += change * min((end - motor.due[slot]) / STEP, 1.0)
        motor.goal = motor.waiting[slot]
        motor.goals_taken += 1
    return mean if motor.goals_taken > taken else motor.goal


@subroutine
def _move_setpoint(motor: Any, time: float, reading: float) -> None:
    table = motor.table
    phase = table[reg.PHASE.address]
    unit = TICK if phase & FINE_SPEED_UNIT else TICK * SPEED_QUANTUM
    asked = _within(_signed(table, reg.GOAL_VELOCITY.address, 15) * unit, RAMP_TOP_SPEED)
    acceleration = motor.acceleration * ACCELERATION_UNIT
    reach = math.inf
    if not (acceleration or asked or motor.kick):  # the setpoint is the goal itself
        gain = motor.stiffness * max(table[reg.P_GAIN.address], 1)
        reach = motor.torque_limit / gain + motor.dead_band
    goal = _mean_goal(motor, time, reading - reach, reading + reach)
    top_speed = abs(asked) if asked else RAMP_TOP_SPEED
    if table[reg.OPERATING_MODE.address] == SPEED_MODE:  # a PI on speed is a PD on its integral
        change = acceleration * STEP if acceleration else math.inf
        motor.setpoint_speed += min(max(asked - motor.setpoint_speed, -change), change)
        lead = motor.setpoint + motor.setpoint_speed * STEP - reading
        motor.setpoint = reading + min(max(lead, -0.5), 0.5)
    elif asked == 0.0 and not phase & ZERO_IS_FULL_SPEED:
        motor.setpoint_speed = 0.0
    elif acceleration == 0.0 and (asked != 0.0 or motor.kick):
        motor.setpoint += min(max(goal - motor.setpoint, -top_speed * STEP), top_speed * STEP)
    else:
        motor.setpoint, motor.setpoint_speed = ramp_step(
            motor.setpoint, motor.setpoint_speed, goal, acceleration, top_speed, STEP
        )


@subroutine
def _demand(motor: Any, reading: float, speed: float) -> tuple[float, float]:
    """The duty that the control law asks for, and the load that it counts, within TORQUE_LIMIT."""
    table = motor.table
    cap = min(_word(table, reg.TORQUE_LIMIT.address) / reg.FULL_DUTY, 1.0)
    if table[reg.OPERATING_MODE.address] == DUTY_MODE:
        duty = _signed(table, reg.GOAL_TIME.address, motor.duty_sign_bit) / reg.FULL_DUTY
        return _within(duty, cap), _within(duty, cap)
    gap = motor.setpoint - reading
    zone = table[reg.CCW_DEAD_ZONE.address if gap > 0.0 else reg.CW_DEAD_ZONE.address]
    error = band(gap, max(motor.dead_band + (zone - 1.0) * TICK, 0.0))  # the profile's has 1 tick
    if motor.kick:
        ahead, motor.slow_error = kicked(error, motor.slow_error, motor.kick, STEP)
        derivative = table[reg.D_GAIN.address] * (ahead - error)
    else:
        derivative = (motor.profile_d - table[reg.D_GAIN.address]) * motor.derivative_time * speed
    per_count = motor.stiffness / motor.torque_limit
    p_gain = table[reg.P_GAIN.address]
    integral = table[reg.I_GAIN.address] * motor.integral_rate * motor.integral
    duty = per_count * (p_gain * error + integral + derivative)
    if motor.startup and abs(error) > 1e-9:
        share = table[reg.MIN_STARTUP_FORCE.address] / FACTORY_STARTUP_FORCE
        duty += math.copysign(per_count * motor.startup * share, duty)
    load = duty
    if motor.duty_from_ticks:
        counts = (p_gain * band(gap, zone * TICK) + integral + derivative) / TICK
        load = round(reg.DUTY_PER_TICK * counts)
        load = (load + np.sign(load) * table[reg.MIN_STARTUP_FORCE.address]) / reg.FULL_DUTY
    if table[reg.I_GAIN.address] == 0:
        motor.integral = 0.0
    elif abs(duty) < cap or duty * error < 0.0:
        motor.integral += error * STEP
    return _within(duty, cap), _within(load, cap)


@subroutine
def _protect(motor: Any, duty: float, reading: float) -> float:
    """Raise and clear the alarms, and return the most duty that they leave."""
    table = motor.table
    status = int(table[reg.STATUS.address]) & ~VOLTAGE
    on = table[reg.TORQUE_ENABLE.address] == 1
    decivolts = round(10.0 * motor.supply)
    if not table[reg.MIN_VOLTAGE.address] <= decivolts <= table[reg.MAX_VOLTAGE.address]:
        status |= VOLTAGE
    if motor.temperature > table[reg.MAX_TEMPERATURE.address]:
        status |= TEMPERATURE
    elif motor.temperature < table[reg.MAX_TEMPERATURE.address] - 5.0:
        status &= ~TEMPERATURE

    protective = 0.01 * table[reg.PROTECTIVE_TORQUE.address]
    above = abs(duty) > 0.01 * table[reg.OVERLOAD_TORQUE.address]
    demanding = not duty * motor.overload_sign < protective  # a sign of NaN is never relieved
    latched = motor.overload_latches and motor.overload_time > 0.0 and demanding
    if status & OVERLOAD:
        if not (on and demanding):
            status &= ~OVERLOAD
    elif (above or latched) and abs(reading - motor.overload_position) <= STALL_TRAVEL:
        motor.overload_sign = math.copysign(1.0, duty)
        motor.overload_time += STEP
        if motor.overload_time > 0.01 * table[reg.PROTECTION_TIME.address]:
            status |= OVERLOAD
            motor.overload_time = 0.0
    else:
        motor.overload_time, motor.overload_position = 0.0, reading

    acting = table[reg.UNLOADING_CONDITION.address]
    if abs(motor.current) > 0.0065 * _word(table, reg.PROTECTION_CURRENT.address):
        motor.over_current_time += STEP
        if motor.over_current_time > 0.01 * table[reg.OVER_CURRENT_TIME.address] + 2.0 * STEP:
            status |= CURRENT
            if acting & CURRENT:
                table[reg.TORQUE_ENABLE.address] = 0
    else:
        motor.over_current_time = 0.0
        if on:
            status &= ~CURRENT

    table[reg.STATUS.address] = status
    if status & acting & (VOLTAGE | TEMPERATURE):
        return 0.0
    return protective if status & acting & OVERLOAD else 1.0


@kernel
def step_motors(
    motors: Motors,
    time: float,
    position: Vector,
    velocity: Vector,
    torque: Vector,
    friction: Vector,
    armature: Vector,
) -> None:
    """Run each servo for one step, and fill in MuJoCo's `torque`, `friction` and `armature`."""
    drawn = 0.0
    for joint in range(len(motors)):
        drawn += abs(motors[joint]["duty"])
    for joint in range(len(motors)):
        motor: Any = motors[joint]
        dof, geared = motor.dof, motor.gear_compliance > 0.0
        motor.supply = motor.voltage * (1.0 - motor.supply_sag * drawn)
        if motor.flicker:
            motor.noise = motor.flicker * _nearly_normal(motor)
        if abs(velocity[dof]) < CREEP:
            position[dof] -= STEP * velocity[dof]
        reading = _count(motor, _at_shaft(motor, position)) * TICK
        speed = motor.direction * (motor.rotor_speed if geared else velocity[dof])
        on = motor.table[reg.TORQUE_ENABLE.address] == 1
        if on:
            _move_setpoint(motor, time, reading)
        duty, load = _demand(motor, reading, speed) if on else (0.0, 0.0)
        most = _protect(motor, load, reading)
        motor.duty, motor.load = _within(duty, most), _within(load, most)

        conductance = 1.0 / (1.0 + COPPER * (motor.temperature - REFERENCE_TEMPERATURE_C))
        supply = motor.supply / motor.rated_voltage
        motor.drive = motor.duty * motor.torque_limit * supply * conductance
        closed_circuit = on or motor.brakes_when_off
        back_emf = BACK_EMF_SHARE * motor.damping * conductance if closed_circuit else 0.0
        damping = back_emf + (1.0 - BACK_EMF_SHARE) * motor.damping
        dry = friction_magnitude(
            motor.drive,
            speed,
            motor.friction,
            motor.load_friction,
            motor.stribeck,
            motor.stribeck_speed,
        )
        if geared:
            torque[dof] = step_gears(motor, position[dof], velocity[dof], damping, dry, STEP)
            friction[dof], armature[dof] = motor.link_friction, link_armature(motor, STEP)
        else:
            torque[dof] = motor.direction * (motor.drive - damping * speed)
            friction[dof], armature[dof] = dry, motor.inertia + 0.5 * STEP * damping
        torque[dof] += motor.external_torque

        shaft_speed = motor.direction * _at_shaft(motor, velocity)
        motor.speed += (shaft_speed - motor.speed) * STEP / SPEED_FILTER
        motor.current = STALL_CURRENT * (motor.drive - back_emf * speed) / motor.torque_limit
        if motor.heating:
            heat = motor.current**2 * motor.rated_voltage / STALL_CURRENT / conductance
            cooling = (motor.temperature - REFERENCE_TEMPERATURE_C) / THERMAL_RESISTANCE
            motor.temperature += (heat - cooling) * STEP / HEAT_CAPACITY


@kernel
def sample_motors(motors: Motors, position: Vector, velocity: Vector, ago: float) -> None:
    """Fill in registers 56 to 70, as they were `ago` [s] before the end of the last step."""
    for joint in range(len(motors)):
        motor: Any = motors[joint]
        table = motor.table
        phase = table[reg.PHASE.address]
        count = _count(motor, _at_shaft(motor, position) - ago * _at_shaft(motor, velocity))
        if phase & reg.MULTI_TURN_FEEDBACK:
            count += int(motor.shown_offset)
        else:
            count %= reg.TICKS_PER_TURN
        _put(table, reg.PRESENT_POSITION.address, count, 15)
        quanta = round(motor.speed / (TICK * SPEED_QUANTUM))
        unit = SPEED_QUANTUM if phase & FINE_SPEED_UNIT else 1
        _put(table, reg.PRESENT_VELOCITY.address, quanta * unit, 15)
        load = round(motor.load_sign * motor.load * reg.FULL_DUTY)
        _put(table, reg.PRESENT_LOAD.address, load, 10)
        _put(table, reg.PRESENT_CURRENT.address, round(motor.current / 0.0065), 15)
        table[reg.PRESENT_VOLTAGE.address] = min(round(10.0 * motor.supply), 255)
        table[reg.PRESENT_TEMPERATURE.address] = min(max(round(motor.temperature), 0), 255)
        table[reg.MOVING.address] = quanta != 0
