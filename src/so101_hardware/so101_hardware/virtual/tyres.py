"""The compiled forces between omni wheels and the floor.

A tyre is a stiff spring along its way of rolling, which relaxes as it rolls and lets go at the
limit of friction. So it holds at rest, creeps under load, and spins against a wall. Its rollers
barely resist the other way.
"""

import math

import numpy as np
from numba import njit

from so101_description.robot import Matrix, Vector
from so101_hardware.virtual.motor import STEP

# None of these is measured.
STIFFNESS, DAMPING = 20_000.0, 60.0  # [N/m], [N s/m] both downward and along the floor
RELAXATION = 0.01  # [m] of rolling
ROLLER_FRICTION, ROLLER_SPEED = 0.02, 0.005  # of the load; [m/s] at which that is reached
BEARING, DISTANCE, RADIUS, SLIP, STRETCH = range(5)  # the columns of `tyres`
FRICTION, SAG, RAMP_START, RAMP_SLOPE = range(4)  # the entries of `floor`


@njit(cache=True)
def add_tyre_forces(
    pose: Vector,
    rates: Vector,
    wheel_speeds: Vector,
    tyres: Matrix,
    floor: Vector,
    force: Vector,
    wheel_torques: Vector,
) -> None:
    """`pose`, `rates` and `force` are along x, y and z, and then about yaw, pitch and roll."""
    (cy, cp, cr), (sy, sp, sr) = np.cos(pose[3:]), np.sin(pose[3:])
    forward = np.array((cy * cp, sy * cp, -sp))
    left = np.array((cy * sp * sr - sy * cr, sy * sp * sr + cy * cr, cp * sr))
    pitch_axis = np.array((-sy, cy, 0.0))
    spin = rates[4] * pitch_axis + rates[5] * forward
    spin[2] += rates[3]
    force[:] = 0.0
    for wheel in range(len(tyres)):
        tyre = tyres[wheel]
        cos, sin = math.cos(tyre[BEARING]), math.sin(tyre[BEARING])
        outward, along = cos * forward + sin * left, cos * left - sin * forward
        lever = tyre[DISTANCE] * outward
        point, velocity = pose[:3] + lever, rates[:3] + np.cross(spin, lever)
        slope = floor[RAMP_SLOPE] if point[0] > floor[RAMP_START] else 0.0
        normal = np.array((-slope, 0.0, 1.0)) / math.hypot(slope, 1.0)
        depth = (slope * (point[0] - floor[RAMP_START]) - point[2]) * normal[2] + floor[SAG]
        load = max(STIFFNESS * depth - DAMPING * np.sum(velocity * normal), 0.0) * (depth > 0.0)

        rolling = wheel_speeds[wheel] * tyre[RADIUS] * (1.0 - tyre[SLIP])
        sliding, most = rolling - np.sum(velocity * along), floor[FRICTION] * load
        stretch = tyre[STRETCH] + STEP * (sliding - abs(rolling) * tyre[STRETCH] / RELAXATION)
        tyre[STRETCH] = min(max(stretch, -most / STIFFNESS), most / STIFFNESS)
        grip = min(max(STIFFNESS * tyre[STRETCH] + DAMPING * sliding, -most), most)
        drag = ROLLER_FRICTION * load * math.tanh(np.sum(velocity * outward) / ROLLER_SPEED)

        push = load * normal + grip * along - drag * outward
        moment = np.cross(lever, push)
        force[:3] += push
        force[3] += moment[2]
        force[4] += np.sum(moment * pitch_axis)
        force[5] += np.sum(moment * forward)
        wheel_torques[wheel] = -grip * tyre[RADIUS]
