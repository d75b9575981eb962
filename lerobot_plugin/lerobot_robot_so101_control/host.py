"""LeRobot's host for a LeKiwi, with our robot in it. Its client needs no change.

python -m lerobot_robot_so101_control.host --robot.port=/dev/ttyACM0 --robot.id=my_kiwi
"""

from dataclasses import dataclass, field

import draccus
from lerobot.robots.lekiwi import lekiwi_host
from lerobot.robots.lekiwi.config_lekiwi import LeKiwiHostConfig

from lerobot_robot_so101_control.config import LeKiwiControlConfig
from lerobot_robot_so101_control.lekiwi import LeKiwiControl


@dataclass
class HostConfig:
    robot: LeKiwiControlConfig = field(default_factory=LeKiwiControlConfig)
    host: LeKiwiHostConfig = field(default_factory=LeKiwiHostConfig)


if __name__ == "__main__":
    lekiwi_host.LeKiwi = LeKiwiControl  # its `main` has no other way to be given a robot
    lekiwi_host.main.__wrapped__(draccus.parse(HostConfig))
