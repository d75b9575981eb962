"""Two arms face each other. One picks up a cube and hands it to the other, which sets it down.

It runs on two virtual arms, in real time. For real ones, call `so101.connect_pair("NAME")`.
"""

from math import pi

import numpy as np

import so101

SIZE = 0.035  # [m] the cube's edge, which leaves room for all four fingers
START = END = (0.2, 0.1, SIZE / 2)  # [m] each in its own arm's frame
SHOULDER = (0.039, 0.0, 0.0)  # [m] the axis that an arm turns about
LEEWAY = 0.003  # [m] between a fixed finger and the cube, while it slides past

world = so101.World(table_height=0.0, cubes=(so101.Cube(START, SIZE, mass=0.03),))
with so101.connect_pair(offset=(0.68, 0.0, 0.0, pi), world=world) as pair:
    giver, taker = pair.left, pair.right

    # The giver holds the cube out by its sides. The tool is on the fixed finger, here the left one.
    giver.pick(START, SIZE)
    giver.move({"wrist_roll": 0.0}, 1.5)
    giver.move_tool((0.34, 0.0, 0.19), (1, 0, 0), 1.5)
    cube = giver.move({"wrist_roll": -pi / 2}, 1.5).tool_position - (0.0, SIZE / 2, 0.0)

    # The taker comes for its top and bottom, so that the four fingers pass each other.
    under = pair.for_right(cube) - (0.0, 0.0, SIZE / 2 + LEEWAY)
    way = (under - SHOULDER) * (1, 1, 0)
    taker.open(SIZE + 0.02)
    taker.move_tool(under - 0.2 * way, way, 1.5)
    taker.move_tool(under, way, 0.5, line=True)

    # While both hold the cube they pull on each other, so both give way.
    with giver.using("impedance"), taker.using("impedance"):
        taker.grip(5.0, speed=0.03)
        giver.open(SIZE + 0.02)
    giver.move_tool((-0.06, LEEWAY, 0.0), relative=True, line=True, speed=0.5)
    giver.move("rest", 1.5, wait=False)
    taker.place(END, SIZE)

    if pair.simulated:
        miss = np.linalg.norm(pair.for_right(pair.simulated[0].cube_position()) - END)
        print(f"The cube lies {1000 * miss:.0f} mm from where it should.")
