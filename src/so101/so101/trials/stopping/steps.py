"""What an owner does, and what goes wrong meanwhile."""

import signal
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from so101.session.loop import Session
from so101.tasks.grip import close_gripper, open_gripper
from so101.tasks.move import move
from so101.tasks.touch import using
from so101_controllers.targets.sampled import SampledTarget
from so101_description.robot import GRIPPER, JOINT_COUNT, JOINT_NAMES, Vector, named_pose
from so101_description.servo.profile import Profile
from so101_hardware.virtual import Hand, Push, VirtualArm
from so101_hardware.virtual.parameters import scaled

SPREAD = np.array([1.4, 0.5, 0.6, 0.6, 1.5, 0.3])  # [rad] of the poses about `ready`
ABOVE = np.array([0.0, -0.1, -0.4, -0.3, 0.0, 0.2])  # [rad] which lifts them clear of the table


class Step(NamedTuple):
    """One command, from opening the port to closing it. Each field is a key of a table here."""

    work: str
    mishap: str
    profile: str = "stock"
    law: str = "pd"
    rate: float = 100.0  # [Hz]
    at: float = 1.0  # [s] after the port is open, at which the mishap comes
    stay: bool = False
    fails_again: bool = False  # a second error follows the first, as from a full disk
    seed: int = 0  # of the pose, and of the joint that a mishap strikes

    @property
    def pose(self) -> Vector:
        spread = SPREAD * np.random.default_rng(self.seed).uniform(-1.0, 1.0, JOINT_COUNT)
        return named_pose("ready") + ABOVE + spread

    @property
    def joint(self) -> str:
        return JOINT_NAMES[self.seed % JOINT_COUNT]


def _move(session: Session, step: Step, _: VirtualArm) -> None:
    pose = step.pose
    pose[GRIPPER] = np.nan if session.holds_object else pose[GRIPPER]
    move(session, pose, speed=1.5)


def _track(session: Session, step: Step, _: VirtualArm) -> None:
    time = np.linspace(0.0, 2.0, 41)
    rows = step.pose + np.outer(np.sin(np.pi * time) ** 2, [0.25, -0.2, -0.2, -0.2, 0.4, 0.0])
    session.check_path(rows)
    session.track(SampledTarget(time, rows))


def _float(session: Session, step: Step, arm: VirtualArm) -> None:
    _move(session, step, arm)
    with using(session, "guide"):
        session.hold(1.0)


def _grip(session: Session, step: Step, arm: VirtualArm) -> None:
    open_gripper(session, 0.04)
    arm.block(GRIPPER, lower=0.15)
    close_gripper(session, 3.0, speed=0.05)
    move(session, "ready")


def _rest(session: Session, *_: object) -> None:
    session.hold(1.5)


def _park(session: Session, *_: object) -> None:
    session.engage()


WORKS: dict[str, Callable[[Session, Step, VirtualArm], None]] = {
    "move": _move,
    "track": _track,
    "float": _float,
    "grip": _grip,
    "rest": _rest,
    "park": _park,
}

# From the arm's true profile to the one that its owner gives. None is the stock one.
PROFILES: dict[str, Callable[[Profile], Profile | None]] = {
    "stock": lambda true: None,
    "true": lambda true: true,
    "soft": lambda true: scaled(true, stiffness=0.1),
    "light": lambda true: scaled(true, stiffness=0.3, damping=0.3, inertia=0.3, friction=0.3),
    "stiff": lambda true: scaled(true, stiffness=3.0),
    "laden": lambda true: replace(true, payload=1.0),
}


class Bug(Exception):
    """A fault of the owner's own program."""


class Mishap(NamedTuple):
    kind: str  # "stop", "fault", "power", "heat", "contact" or "harmless"
    words: str  # a pattern of how the first error names it
    strike: Callable[[VirtualArm, Session, Step], object]


def _signals(*numbers: signal.Signals) -> Callable[[VirtualArm, Session, Step], None]:
    def strike(*_: object) -> None:
        for number in numbers:
            signal.raise_signal(number)

    return strike


def _bug(_: VirtualArm, session: Session, __: Step) -> None:
    def fail(*_: object) -> None:
        raise Bug

    session.observers.append(fail)


def _lossy(arm: VirtualArm, *_: object) -> None:
    arm.faults = replace(arm.faults, lost=0.02, corrupt=0.02)


LOST = "answer|rebooted|confirm|no valid position"
MISHAPS = {
    "none": Mishap("harmless", "", lambda *_: None),
    "lossy wire": Mishap("harmless", "", _lossy),
    "Ctrl-C": Mishap("stop", "Ctrl-C", _signals(signal.SIGINT)),
    "Ctrl-C twice": Mishap("stop", "Ctrl-C", _signals(signal.SIGINT, signal.SIGINT)),
    "SIGTERM": Mishap("stop", "SIGTERM", _signals(signal.SIGTERM)),
    "bug": Mishap("stop", "", _bug),
    "silent servo": Mishap("fault", LOST, lambda arm, _, step: arm.silence(step.joint)),
    "unplugged": Mishap("fault", "gone|confirm", lambda arm, *_: arm.unplug()),
    "hot": Mishap("fault", "°C", lambda arm, _, step: arm.set_temperature(68.0, step.joint)),
    "warm": Mishap("heat", "°C", lambda arm, _, step: arm.set_temperature(65.0, step.joint)),
    "reboot": Mishap("power", LOST, lambda arm, _, step: arm.reboot(step.joint)),
    "brown-out": Mishap("power", LOST, lambda arm, *_: arm.brown_out(0.1)),
    "long brown-out": Mishap("power", LOST, lambda arm, _, step: arm.brown_out(1 + step.seed % 3)),
    "hand": Mishap("contact", "", lambda arm, *_: arm.add(Hand(lambda _: np.zeros(3)))),
    "push": Mishap("contact", "", lambda arm, *_: arm.add(Push((3, 3, -3), duration=0.4))),
}


def random_step(random: np.random.Generator) -> Step:
    """Most owners give a right profile, and most commands meet a mishap."""
    return Step(
        work=str(random.choice(list(WORKS))),
        mishap=str(random.choice(list(MISHAPS))),
        profile=str(random.choice(list(PROFILES), p=[0.45, 0.35, 0.05, 0.05, 0.05, 0.05])),
        law=str(random.choice(["pd", "direct"], p=[0.75, 0.25])),
        rate=float(random.choice([30.0, 50.0, 100.0])),
        at=round(float(random.uniform(0.0, 6.0)), 3),
        stay=bool(random.random() < 0.3),
        fails_again=bool(random.random() < 0.2),
        seed=int(random.integers(1 << 16)),
    )
