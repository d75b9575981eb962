"""Every figure of touch and grip: python -m so101.benchmarks.touch [ARM ...]

ARM is a named arm such as `typical`, which is first identified, or `stock`, which is the typical
arm without a profile. `default` is the nominal arm, `play` that with 0.7° in the gears, `late` that
with 20 ms more dead time than its profile says, and a number is the seed of a random arm. The
typical and the default arm get every trial, and the others a short set.
"""

import math
import sys
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial

import numpy as np

from so101.tasks.identify import identify
from so101.trials import contact
from so101.trials.contact import X, Y, Z
from so101.trials.contact_bench import Bench, Trace
from so101_controllers.laws.touch.tool_spring import axis_gains
from so101_description.errors import So101Error
from so101_description.servo.profile import Profile
from so101_hardware.virtual import (
    ALL_NAMES,
    DEFAULT_ARM,
    LockStepPort,
    Mechanics,
    VirtualArm,
    default_profile,
    named_arm,
    random_arm,
)

AXES = {"outward": X, "sideways": Y, "down": -Z}
GEAR_PLAY, MORE_DELAY = 0.012, 0.02  # [rad], [s]


def with_play(profile: Profile | None) -> Bench:
    return Bench(profile, partial(VirtualArm, mechanics=Mechanics(gear_play=GEAR_PLAY)))


def with_delay(profile: Profile | None) -> Bench:
    true = default_profile()
    joints = replace(true.joints, dead_time=true.joints.dead_time + MORE_DELAY)
    return Bench(profile, partial(VirtualArm, None, replace(true, joints=joints)))


@cache
def bench_for(name: str) -> Bench:
    if name == "stock":
        return Bench(None, partial(named_arm, DEFAULT_ARM))
    if name == "late":
        return with_delay(bench_for("default").profile)
    if name in ALL_NAMES:
        bench = Bench(None, partial(named_arm, name))
    elif name.isdecimal():
        bench = Bench(None, partial(random_arm, int(name)))
    elif name in ("default", "play"):
        bench = with_play(None) if name == "play" else Bench(None)
    else:
        raise SystemExit(f"there is no arm {name!r}; give a named arm, stock or a seed")
    return replace(bench, profile=identify(LockStepPort(bench.build())).profile)


def stiffness(bench: Bench) -> Iterator[str]:
    cases = [("impedance", k) for k in (100, 200, 400, (300, 100, 300))] + [("admittance", 200)]
    for law, asked in cases:
        gains = axis_gains("stiffness", asked)
        try:
            each = [contact.rendered(contact.push(bench, law, a, gains), a) for a in AXES.values()]
        except So101Error as error:
            yield f"{law} {asked} N/m: {error}"
            continue
        slopes = " / ".join(f"{one.stiffness:.0f}" for one in each)
        loops = " / ".join(f"{one.hysteresis:.1f}" for one in each)
        yield f"{law} {asked} N/m, {' / '.join(AXES)}: {slopes} N/m, hysteresis {loops} N"


def pressed(trace: Trace) -> str:
    return f"{trace.force[:, 2].mean():.2f} N, ripple {np.ptp(trace.force[:, 2]):.3f} N"


def pressing(bench: Bench) -> Iterator[str]:
    for table in (300.0, 3e3, 2e4, 1e6):
        yield f"20 mm into a table of {table:g} N/m: {pressed(contact.press(bench, table))}"
    yield f"the same, admittance, 1 MN/m: {pressed(contact.press(bench, 1e6, 'admittance'))}"
    for force in (0.5, 1.0, 2.0, 3.0, 6.0):
        trace = contact.press(bench, law="hybrid", gains={"force_z": -force})
        yield f"hybrid at rest, {force:g} N asked: {pressed(trace)}"
    for name, axis in (("outward", X), ("sideways", Y)):
        traces = [contact.wipe(bench, axis, height) for height in (0.01, -0.01)]
        errors = " / ".join(f"{contact.wiping_error(trace):.2f}" for trace in traces)
        yield f"wiping {name} with 3 N, table 1 cm high / low: {errors} N RMS"


def pen_down(bench: Bench) -> Iterator[str]:
    for x in (0.18, 0.25):
        peak, resting = contact.pen_down(bench, x=x)
        yield f"pen-down at 1 N, {x:g} m out: peak {peak:.1f} N, then {resting:.1f} N"


def sensing(bench: Bench) -> Iterator[str]:
    for x in (0.17, 0.21, 0.25):
        error, peak = contact.find_table(bench, x)
        yield f"guarded move {x:g} m out: {1000 * error:+.2f} mm, peak {peak:.1f} N"
    forces = " / ".join(f"{contact.breakaway(bench, axis):.1f}" for axis in AXES.values())
    yield f"breakaway at rest, {' / '.join(AXES)}: {forces} N"
    yield f"estimated force in free motion: {contact.felt_in_free_motion(bench):.2f} N RMS"


def guiding(bench: Bench) -> Iterator[str]:
    drift = max(contact.drift(bench, pose) for pose in contact.workspace_poses())
    yield f"guide drifts in 30 s, at the worst of four poses: {math.degrees(drift):.2f}°"
    for name, axis in AXES.items():
        guide, direct = contact.guiding_forces(bench, axis)
        yield f"3 cm {name}: guide {guide:.1f} N, direct {direct:.1f} N, ratio {guide / direct:.2f}"


def settling(bench: Bench) -> Iterator[str]:
    for law in ("impedance", "admittance", "guide"):
        moved = np.ptp(contact.kick(bench, law).position, axis=0).max()
        yield f"{law}, 2 s after a shove: moves {1000 * moved:.1f} mrad"


def gripping(bench: Bench) -> Iterator[str]:
    cube = contact.carry(bench)
    yield (
        f"50 g cube for 60 s: held {cube.held}, width {1000 * cube.width:.1f} mm, "
        f"{cube.squeeze:.1f} N for {cube.asked:.1f} asked, slip {1000 * cube.slip:.2f} mm, "
        f"duty {cube.load:.2f}, alarms {cube.alarms}"
    )


def in_short(bench: Bench) -> Iterator[str]:
    """The hardest case of each kind."""
    for axis, asked in (("outward", 100), ("sideways", 300)):
        trace = contact.push(bench, "impedance", AXES[axis], axis_gains("stiffness", asked))
        yield f"{asked} N/m {axis}: {contact.rendered(trace, AXES[axis]).stiffness:.0f} N/m"
    yield f"20 mm into a table of 1 MN/m: {pressed(contact.press(bench, 1e6))}"
    errors = [contact.wiping_error(contact.wipe(bench, axis, 0.01)) for axis in (X, Y)]
    yield "wiping outward / sideways: {:.2f} / {:.2f} N RMS".format(*errors)
    yield from pen_down(bench)
    error, peak = contact.find_table(bench)
    yield f"guarded move: {1000 * error:+.2f} mm, peak {peak:.1f} N"
    guide, direct = contact.guiding_forces(bench, -Z)
    yield f"guide over direct, down: {guide / direct:.2f}"
    yield from settling(bench)


def main() -> None:
    for name in sys.argv[1:] or [DEFAULT_ARM]:
        bench = bench_for(name)
        print(f"Virtual arm: {name}")
        whole = (stiffness, pressing, pen_down, sensing, guiding, settling, gripping)
        for section in whole if name in ("default", DEFAULT_ARM) else (in_short,):
            for line in section(bench):
                print(f"  {line}", flush=True)


if __name__ == "__main__":
    main()
