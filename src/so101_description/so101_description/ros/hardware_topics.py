"""The hardware node's topics, and what its two JSON topics hold."""

import json
from dataclasses import asdict, dataclass
from typing import NamedTuple

import numpy as np

from so101_description.robot import JOINT_NAMES, JointLimits
from so101_description.servo.profile import Profile
from so101_description.servo.profile_file import from_document, to_document

READINGS, GOALS = "hardware/readings", "hardware/goals"
SETTINGS, STATE = "hardware/settings", "hardware/state"
COMMANDS, PERMIT = "hardware/commands", "hardware/permit"
LATENCY, EFFORT = "hardware/latency", "hardware/effort"
# Those of a base are of ideal wheels, which turn as ros2_control's omni wheel controller has it.
WHEELS, WHEEL_COMMANDS = "hardware/wheels", "hardware/wheel_commands"
FAULT, COLLISION = "hardware/fault", "hardware/collision"


@dataclass(frozen=True)
class Status:
    """The guard's state, as JSON on `hardware/state`."""

    state: str = "off"  # off, starting, active, holding, parking or fault
    reason: str = ""
    torque_on: bool = False
    force_budget: float | None = None  # [N] in contact mode
    speed_scale: float = 1.0
    refusal: str = ""  # why no goal can be taken, if none can
    fold: list[float] | None = None  # [rad] where a park under way will end
    ending: bool = False  # the node has had its signal

    @property
    def moving(self) -> bool:
        """Whether goals drive the arm."""
        return self.state in ("starting", "active")

    @property
    def touching(self) -> bool:
        """Whether the arm is meant to touch things. A park never is."""
        return self.force_budget is not None and self.state != "parking"

    def to_json(self) -> str:
        return json.dumps(asdict(self), ensure_ascii=False)

    @classmethod
    def from_json(cls, text: str) -> "Status":
        return cls(**json.loads(text))


class Settings(NamedTuple):
    """What stays the same while the hardware node runs, as JSON on `hardware/settings`."""

    profile: Profile  # as it holds for the servos' settings and supply
    limits: JointLimits
    period: float  # [s] between readings
    speed_limit: float  # [rad/s] the guard's
    virtual: bool = False  # a simulated arm is behind the port

    def to_json(self) -> str:
        content = {
            "settings": asdict(self.profile.settings),
            "zero_correction": self.profile.zero_correction.tolist(),
            "voltage": self.profile.voltage,
            "period": self.period,
            "speed_limit": self.speed_limit,
            "virtual": self.virtual,
            "joints": JOINT_NAMES,
            "limits": np.array(self.limits).tolist(),
            "profile": to_document(self.profile),
        }
        return json.dumps(content, default=str, ensure_ascii=False)

    @classmethod
    def from_json(cls, text: str) -> "Settings":
        content = json.loads(text)
        limits = JointLimits(*np.array(content["limits"]))
        profile = from_document(content["profile"])
        virtual = content.get("virtual", False)
        return cls(profile, limits, content["period"], content["speed_limit"], virtual)
