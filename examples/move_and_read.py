"""Go to a pose, take the tool to a point and straight down, and read the arm.

python examples/move_and_read.py [PORT [CALIBRATION [PROFILE]]]; without a port, the virtual arm.
"""

import sys

import so101

DOWN = (0.0, 0.0, -1.0)

with so101.connect(*sys.argv[1:]) as arm:
    arm.move("ready")
    arm.move_tool((0.22, 0.05, 0.08), approach=DOWN)
    arm.open(0.05)
    arm.move_tool((0.0, 0.0, -0.04), speed=0.5, line=True, relative=True)
    state = arm.read()
    print("The tool is at {:.4f} {:.4f} {:.4f} m".format(*state.tool_position))
    print(f"The warmest servo has {state.temperature_c.max():.0f} °C")
# Leaving the block folds the arm and turns the torque off.
