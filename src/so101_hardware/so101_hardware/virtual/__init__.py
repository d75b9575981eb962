"""A simulated SO-101 behind a serial port. Six virtual servos answer real packets."""

from so101_hardware.virtual.arm import VirtualArm
from so101_hardware.virtual.arms import (
    ALL_NAMES,
    ARM_NAMES,
    DEFAULT_ARM,
    LIFELIKE_NAMES,
    named_arm,
    named_build,
    random_arm,
    rehearsal_arm,
    rehearsal_build,
    virtual_leader,
)
from so101_hardware.virtual.chassis import Running
from so101_hardware.virtual.faults import Faults, SimulationError
from so101_hardware.virtual.firmware import RECREATED, Firmware, parse_firmware
from so101_hardware.virtual.hands import Hand, JointHand, Push, Twist
from so101_hardware.virtual.parameters import default_profile, random_profile, reference_profile
from so101_hardware.virtual.ports import LockStepPort, PtyServer
from so101_hardware.virtual.truth import Contact, Truth
from so101_hardware.virtual.world import Cube, Mechanics, World

__all__ = [
    "ALL_NAMES",
    "ARM_NAMES",
    "DEFAULT_ARM",
    "LIFELIKE_NAMES",
    "RECREATED",
    "Contact",
    "Cube",
    "Faults",
    "Firmware",
    "Hand",
    "JointHand",
    "LockStepPort",
    "Mechanics",
    "PtyServer",
    "Push",
    "Running",
    "SimulationError",
    "Truth",
    "Twist",
    "VirtualArm",
    "World",
    "default_profile",
    "named_arm",
    "named_build",
    "parse_firmware",
    "random_arm",
    "random_profile",
    "reference_profile",
    "rehearsal_arm",
    "rehearsal_build",
    "virtual_leader",
]
