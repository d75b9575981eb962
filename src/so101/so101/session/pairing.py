"""What a session does for the other arm of its pair."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np

from so101.session.errors import StoppedError
from so101.session.pacing import Pacer
from so101_controllers.following import Following
from so101_controllers.targets.basic import Target
from so101_description.clearance.checks import Clearance
from so101_description.clearance.scene import Scene
from so101_description.errors import So101Error
from so101_description.robot import Matrix
from so101_hardware.arm import Arm
from so101_hardware.guard.routes import poses_along

SAMPLES = 60  # of a motion that is announced
LONGEST_WAIT = 60.0  # [s] for the other arm to reach the start of its path


@contextmanager
def announcing(arm: Arm, target: Target, origin: float) -> Iterator[None]:
    """Around a motion whose time 0 is at `origin` [s] on the port's clock."""
    if not arm.partner or isinstance(target, Following) or not math.isfinite(target.duration):
        yield
        return
    times = np.linspace(0.0, target.duration, SAMPLES)
    poses = np.array([target.sample(time).position for time in times])
    arm.partner.announce(origin + times, poses)
    try:
        yield
    finally:
        arm.partner.announce(times[:0], poses[:0])


def check_clear_of_partner(arm: Arm, rows: Matrix) -> None:
    """Raise if a path runs into the other arm, as that stands now."""
    assert arm.partner is not None
    spec, nothing = arm.profile.spec, Scene(table_height=None)
    scene = arm.partner.added_to(nothing, arm.port.now())
    if scene and scene.obstacles:
        clearance = Clearance(scene, Clearance(nothing, spec=spec).pairs, spec)
        if hit := clearance.first_collision(poses_along([*rows]) if len(rows) > 1 else rows):
            raise So101Error(f"along the path, {hit[1]}; move that arm away first")


def await_partner(arm: Arm, pacer: Pacer, wait: Callable[[Callable[[], bool]], None]) -> float:
    """Hold until the other arm is ready too. Returns how long [s] before their start it then is."""
    partner, asked_at, start = arm.partner, arm.port.now(), None
    assert partner is not None

    def has_come() -> bool:
        nonlocal start
        start = partner.common_start()
        if start is None and arm.port.now() - asked_at > LONGEST_WAIT:
            raise StoppedError(f"{partner.seat.other_name} has not come to the start of its path")
        return start is not None

    partner.get_ready(asked_at)
    try:
        wait(has_come)
    except BaseException:
        partner.get_ready(0.0)
        raise
    assert start is not None
    pacer.resume()
    pacer.align(start)
    return start - pacer.resume()
