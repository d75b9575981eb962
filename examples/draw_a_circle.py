"""Take the tool round a circle, and watch it from the script while it goes.

python examples/draw_a_circle.py [PORT [CALIBRATION [PROFILE]]]; without a port, the virtual arm.
"""

import sys

import numpy as np

import so101

CENTRE, RADIUS = np.array([0.21, 0.0, 0.05]), 0.03  # [m]

angle = np.linspace(0.0, 2 * np.pi, 100)
circle = CENTRE + RADIUS * np.column_stack([np.cos(angle), np.sin(angle), 0.0 * angle])

with so101.connect(*sys.argv[1:]) as arm:
    arm.move_tool(circle[0], approach=(0, 0, -1))
    motion = arm.track_tool(circle, approach=(0, 0, -1), tool_speed=0.05, wait=False)
    misses = []
    while not motion.done:
        misses.append(abs(np.linalg.norm(arm.read().tool_position - CENTRE) - RADIUS))
        arm.sleep(0.05)
    motion.wait()  # raises if the motion failed
print(f"The tool kept within {1000 * max(misses):.1f} mm of the circle")
