"""A LeKiwi drives to a low table, picks up a cube, and brings it back to a table at its start.

It runs on the virtual robot. For a real one, call `so101.connect(robot="NAME", scene=scene)`.
"""

import so101

SIZE = 0.03  # [m] the cube's edge
TOP = -0.01  # [m] of both tables, under the arm's base: they are 8 cm high
REACH = (0.24, 0.0, TOP + SIZE / 2)  # [m] where the cube is, once the robot stands at a table
THERE = (0.3, 0.8)  # [m] from the start to the far table

tables = [("near", 0.0, 0.0), ("far", *THERE)]
world = so101.World(
    obstacles=tuple(
        so101.Box(n, (x + 0.27, y, TOP - 0.04), (0.14, 0.2, 0.08)) for n, x, y in tables
    ),
    cubes=(so101.Cube((THERE[0] + REACH[0], THERE[1], REACH[2]), SIZE),),
)
scene = so101.Scene(table_height=TOP)  # the arm stays above that, wherever the robot is

with so101.connect(model="lekiwi", world=world, scene=scene) as robot:
    if robot.virtual:
        robot.use_imu()
    way = [(0.0, 0.0), (0.0, THERE[1]), THERE]  # sideways past the near table, and then ahead
    robot.drive(way)
    robot.pick(REACH, SIZE, leeway=0.015)
    robot.move("ready")
    robot.drive(way[::-1])
    robot.place(REACH, SIZE)
    print(
        "The cube is back, and the robot at ({:z.3f}, {:z.3f}) m.".format(*robot.read_base().pose)
    )
