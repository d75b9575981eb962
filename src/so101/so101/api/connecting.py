"""`connect`: from what a script names to a `Robot`."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from so101.api.robot import Robot
from so101_description.errors import So101Error
from so101_description.servo.profile import Profile, ServoSettings

if TYPE_CHECKING:
    from so101_description.clearance.scene import Scene
    from so101_description.pair.seat import Seat
    from so101_hardware.setup.calibration import Calibration
    from so101_hardware.virtual import World


def connect(
    port: str | None = None,
    calibration: "str | Path | Calibration | None" = None,
    profile: str | Path | Profile | None = None,
    controller: str = "pd",
    *,
    gains: Mapping[str, float] | None = None,
    delay: float = 0.0,
    rate: "float | Literal['auto']" = 100.0,
    scene: "str | Path | Scene | None" = None,
    settings: ServoSettings | None = None,
    watchdog: bool = True,
    world: "World | None" = None,
    robot: str | None = None,
    virtual: bool = False,
    real_time: bool = False,
    like: str | Path | Profile | None = None,
    model: str | None = None,
    seat: "Seat | None" = None,
) -> Robot:
    """Open an arm. Nothing is asked, and torque goes on with the first motion.

    Args:
        port: The serial port. Without it or a robot the arm is virtual, and runs in lock-step: its
            time passes only in motions, `sleep` and `ticks`, as fast as it can be computed.
        calibration: A LeRobot calibration file or its id. Absent: the one in the servos.
        profile: The arm's profile, from `identify`. Absent: the stock one for the supply voltage.
            Without a port, a fitted one also shapes the virtual arm, whose errors are then too low.
        controller: The control law, by name.
        gains: Values for the law's gains, by name, over its defaults and the profile's.
        delay: Seconds by which a stream is trailed. 0 predicts.
        rate: Cycles of the control loop a second. "auto" measures the bus and takes up to 400.
        scene: The table and obstacles. Moves go round them, and the watchdog stops short of them.
        settings: The servos' P, I, D and ramp. Absent: the law's own.
        watchdog: Whether unexpected contact stops the arm. The guard's limits hold either way.
        world: What really surrounds the virtual arm, such as `World(table_height=0.0)`. Absent:
            the scene, and without a scene nothing that could be touched.
        robot: The name of a robot from `so101 setup`, whose port, calibration, profile and scene
            are used where none are given. Absent: the one that `SO101_ROBOT` names, if any.
        virtual: Whether to rehearse on a virtual arm that is made like the robot. A `world` also
            makes the arm virtual.
        real_time: Whether the virtual arm keeps to the wall clock, as a real one does.
            `so101 ui --watch` can then show it.
        like: The arm that the controller "mimic" moves like: a profile, a LeRobot dataset or an
            MJCF file. Absent: this one, as its profile describes it.
        model: The kind of robot: "so101", "so100", "lekiwi", or "lekiwi100" for a LeKiwi with an
            SO-100. Absent: the robot's or the profile's, or else "so101".
        seat: Its place in a pair, which `connect_pair` gives it. Absent: the robot's, if any.

    Raises:
        So101Error: the port, a file or an argument cannot be used.
    """
    port = None if port is None else str(port)
    options = dict(locals())
    if options.pop("virtual") and port is not None:
        raise So101Error("`virtual` and `port` name two different arms; leave one out")
    if options.pop("robot") is not None or (os.environ.get("SO101_ROBOT") and not seat):
        fill_in(options, robot, virtual or world is not None)
    return Robot(**options)


def fill_in(options: dict[str, Any], name: str | None, virtual: bool) -> None:
    """Give `connect`'s options what they lack, from a remembered robot."""
    from so101_hardware.setup.finding import find_port, robot_for  # slow to import
    from so101_hardware.setup.pairs import seat_of

    if robot := robot_for(name, options.get("port")):
        robot.require("follower")
        options["calibration"] = options.get("calibration") or robot.calibration_file
        options["profile"] = options.get("profile") or robot.profile()
        options["model"] = robot.model_for(options.get("model"))
        options["scene"] = options.get("scene") or robot.scene()
        options["port"] = options.get("port") or (None if virtual else find_port(robot))
        options["seat"] = options.get("seat") or seat_of(
            robot.name, options.get("port") is not None
        )
