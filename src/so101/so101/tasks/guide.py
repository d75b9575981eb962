"""Letting a person handle the arm, for `so101 guide` and `so101 spring`."""

import select
import sys
from collections.abc import Mapping

import numpy as np

from so101.session.loop import Run, Session
from so101.session.output import say
from so101.tasks.rehearsal import HAND_SECONDS, lend_a_hand, virtual_arm
from so101_controllers.targets.basic import HoldTarget
from so101_description.errors import So101Error
from so101_description.robot import GRIPPER, is_folded, named_pose
from so101_estimation.estimator.estimate import Estimate

LONGEST = 3600.0  # [s]
TIME_TO_LET_GO = 2.0  # [s]
# [rad] from "ready": up and out, which loads the joints that carry the weight, and moves them all.
STRETCH = np.array([0.3, 0.7, -0.9, -0.6, 0.5, 0.0])


def check_duration(duration: float | None) -> None:
    if duration is not None and not 0.0 < duration <= LONGEST:
        raise So101Error(f"--duration is {duration:g}; give above 0, up to {LONGEST:g} s")


def get_ready(session: Session) -> None:
    """Unfold. Without a fitted profile also stretch once, so that the estimator learns the arm."""
    here = session.position
    ready = named_pose("ready").clip(*session.arm.limits)
    if not is_folded(here):
        ready[GRIPPER] = here[GRIPPER]
    if session.arm.profile.source == "stock":
        say(
            "Without a profile the arm first stretches, to learn its weight, and its forces are "
            "rough. `so101 identify` measures one."
        )
        session.move_to((ready + STRETCH).clip(*session.arm.limits))
        session.move_to(ready)
    elif is_folded(here):
        session.move_to(ready)
    else:
        session.hold(0.5)


def hand_over(
    session: Session, law: str, gains: Mapping[str, float], duration: float | None
) -> Run:
    """Run `law` where the arm is, for `duration` [s] or until Enter, which ends it sooner.

    The log's target is where the hand took the arm, so that it can be replayed.
    """
    pose = session.position
    session.controller.use(law, gains)
    if virtual_arm(session):
        say("A scripted hand leads the virtual tool round a circle.")
        lend_a_hand(session)
        duration = duration or HAND_SECONDS + 1.0
    elif duration is None:
        say(f"The arm is yours. Press {'Enter' if sys.stdin.isatty() else 'Ctrl-C'} to finish.")
    else:
        say(f"The arm is yours for {duration:g} s.")
    until = _enter_pressed if sys.stdin.isatty() else None
    stay = HoldTarget(pose, duration or LONGEST)
    return session.follow(stay, lambda _: session.estimate.position, until)


def take_back(session: Session) -> None:
    """Go on yielding for a moment, so that the hand can leave before the arm parks."""
    say(f"Let go: the arm parks in {TIME_TO_LET_GO:g} s.")
    if arm := virtual_arm(session):
        arm.let_go()
    session.follow(HoldTarget(session.position, TIME_TO_LET_GO), record=False)


def _enter_pressed(_: Estimate) -> bool:
    if pressed := bool(select.select([sys.stdin], [], [], 0.0)[0]):
        sys.stdin.readline()
    return pressed
