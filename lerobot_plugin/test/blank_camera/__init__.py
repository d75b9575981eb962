"""`--robot.cameras='{top: {type: blank, ...}}'`, since ACT does not run without a camera."""

from dataclasses import dataclass

import numpy as np
from lerobot.cameras import CameraConfig


@CameraConfig.register_subclass("blank")
@dataclass
class BlankCameraConfig(CameraConfig):
    pass


class BlankCamera:
    is_connected = False

    def __init__(self, config):
        self.height, self.width = config.height, config.width

    def connect(self):
        self.is_connected = True

    def disconnect(self):
        self.is_connected = False

    def read_latest(self):
        return np.random.default_rng(0).integers(0, 255, (self.height, self.width, 3), np.uint8)
