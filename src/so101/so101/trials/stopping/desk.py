"""One virtual arm on a desk with a post, which stays as each command leaves it."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from so101.session.loop import Session
from so101.session.opening import open_session
from so101.session.saving import saving_if_stopped
from so101.trials.stopping.steps import MISHAPS, PROFILES, WORKS, Bug, Step
from so101_description.clearance.scene import Cylinder, Scene
from so101_description.errors import So101Error
from so101_description.robot import GRIPPER, JOINT_COUNT, Vector, named_pose
from so101_hardware.feetech.bus import Bus
from so101_hardware.guard import GuardState
from so101_hardware.setup.servo_setup import release_servos
from so101_hardware.virtual import RECREATED, Faults, LockStepPort, World, random_arm
from so101_hardware.virtual.truth import Truth

POST = Cylinder("post", (0.15, -0.085, 0.05), 0.012, 0.1)
SAMPLE_PERIOD = 0.025  # [s] between looks at the truth
AFTERWARDS = 0.6  # [s] for which the arm is watched once its port is closed


class Sample(NamedTuple):
    truth: Truth
    parking: bool


@dataclass
class Episode:
    """All that is known of one step. Times are on the arm's clock."""

    step: Step
    stiffness: Vector  # [N m/rad] the arm's true one
    samples: list[Sample] = field(default_factory=list)
    struck: Truth | None = None  # when the mishap came, if it came before the end
    struck_work: bool = False  # it came before the work had ended
    work_ended: Truth | None = None
    closed: Truth | None = None
    error: BaseException | None = None
    gripped: bool = False  # the jaw pressed on an object when the work ended
    logged_virtual: bool = True


class Desk:
    scene = Scene((POST,))

    def __init__(self, seed: int = 0) -> None:
        firmware = RECREATED if seed % 2 else None
        self.arm = random_arm(seed, world=World(obstacles=(POST,)), firmware=firmware)

    def run(self, step: Step) -> Episode:
        arm, episode = self.arm, Episode(step, self.arm.profile.joints.stiffness)
        profile = PROFILES[step.profile](replace(arm.profile, source="fitted"))
        sessions: list[Session] = []

        def look() -> None:
            if episode.closed is None or arm.time < episode.closed.time + AFTERWARDS:
                parking = bool(sessions) and sessions[0].arm.state is GuardState.PARKING
                episode.samples.append(Sample(arm.truth(), parking))
                arm.at(arm.time + SAMPLE_PERIOD, look)

        def strike() -> None:
            if episode.closed is None:
                episode.struck, episode.struck_work = arm.truth(), episode.work_ended is None
                MISHAPS[step.mishap].strike(arm, sessions[0], step)

        def save() -> None:
            if step.fails_again:
                raise OSError(28, "No space left on device", Path("log.csv"))

        look()
        port = LockStepPort(arm)
        try:
            with open_session(
                port, None, profile, step.law, step.rate, scene=self.scene
            ) as session:
                sessions.append(session)
                session.stay = step.stay
                arm.at(arm.time + step.at, strike)
                try:
                    with saving_if_stopped(save):
                        WORKS[step.work](session, step, arm)
                finally:
                    episode.work_ended = ended = arm.truth()
                    episode.gripped = session.arm.holding_torque and bool(
                        ended.external_torque[GRIPPER] > 0.1 and ended.position[GRIPPER] > 0.1
                    )
                    episode.logged_virtual = session.new_recorder().virtual
        except (So101Error, OSError, Bug) as error:
            episode.error = error
        if sessions and not (episode.struck and MISHAPS[step.mishap].kind == "stop"):
            sessions[0].interrupts.check()  # a signal from outside ends the whole series
        episode.closed = arm.truth()
        arm.advance(arm.time + AFTERWARDS + SAMPLE_PERIOD)
        return episode

    def mend(self, episode: Episode) -> None:
        """As an owner would: clear the cause, and lay an arm that has fallen back in its fold."""
        arm = self.arm
        arm.plug_in()
        arm.let_go()
        arm.set_temperature(30.0)
        arm.faults = Faults()
        for joint in range(JOINT_COUNT):
            arm.silence(joint, False)
        if episode.struck and MISHAPS[episode.step.mishap].kind == "power":
            arm.advance(max(arm.time, episode.struck.time + 3.5))
        elif arm.truth().torque_on.all() and episode.step.seed % 4:
            arm.block(GRIPPER)
            arm.advance(arm.time + 0.5)
            return
        with suppress(So101Error):
            release_servos(Bus(LockStepPort(arm)), arm.calibration.id.tolist())
        arm.block(GRIPPER)
        arm.place(named_pose("rest") + 0.5 * (episode.step.seed % 3 - 1) * np.eye(JOINT_COUNT)[4])
        arm.advance(arm.time + 0.5)
