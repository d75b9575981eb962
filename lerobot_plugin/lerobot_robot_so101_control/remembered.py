"""A robot from `so101 setup` as LeRobot's options."""

from dataclasses import replace
from typing import Any

from so101_description.errors import So101Error


def with_remembered(config: Any) -> Any:
    """`config`, with what it lacks taken from the robot that it names."""
    # Every LeRobot command imports every plugin, and these imports take a second.
    from so101_hardware.setup.finding import find_port, is_on, robot_for
    from so101_hardware.setup.robots import load_robot, robot_names

    if config.robot is None and config.id in robot_names():
        robot = load_robot(config.id)
        if config.port and not is_on(robot, config.port):
            return config
    elif (found := robot_for(config.robot, config.port)) is not None:
        robot = found
    elif config.port:
        return config
    else:
        raise So101Error("no arm is named; give --robot.robot=NAME or --robot.port=PORT")
    robot.require("follower")
    if config.calibration_dir is None and config.id in (None, robot.name):
        file = robot.calibration_file  # LeRobot reads and writes CALIBRATION_DIR/ID.json
        config = replace(config, id=file.stem, calibration_dir=file.parent)
    return replace(
        config,
        robot=robot.name,
        model=robot.model_for(config.model),
        port=config.port or find_port(robot),
        profile=config.profile or robot.profile(),
        scene=config.scene or robot.scene(),
    )
