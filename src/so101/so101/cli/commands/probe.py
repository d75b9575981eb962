"""`so101 probe`: one joint's step response, sag and stiffness at chosen gains."""

from itertools import product
from pathlib import Path
from typing import Annotated, cast

import typer

from so101.cli import options, recordings
from so101.session.output import emit, say
from so101_description.errors import So101Error
from so101_description.robot import JOINT_NAMES
from so101_description.servo.profile import ServoSettings
from so101_description.servo.profile_file import load_profile
from so101_hardware.setup.calibration import load_calibration

MOST_SETTINGS = 6  # each takes about 20 s
Gains = list[int] | None


def command(
    joint: Annotated[str, typer.Argument(help=", ".join(JOINT_NAMES))],
    p: Annotated[Gains, typer.Option("--p", "-P", help="Repeat to compare. Absent: 16.")] = None,
    i: Annotated[Gains, typer.Option("--i", "-I", help="Absent: 0.")] = None,
    d: Annotated[Gains, typer.Option("--d", "-D", help="Absent: 32.")] = None,
    step: Annotated[float, typer.Option(help="The size of the step [rad].")] = 0.1,
    out: Annotated[Path | None, typer.Option(help="The page. Absent: probe-<joint>.html.")] = None,
    port: options.PortOption = None,
    calibration: options.CalibrationOption = None,
    profile: options.ProfileOption = None,
    yes: options.YesOption = False,
    as_json: options.JsonOption = False,
) -> None:
    """Measure one joint at each combination of P, I and D, then restore the servos' gains."""
    from so101.reports.probe_report import figures_of, probe_report, table_of
    from so101.session.opening import open_port
    from so101.tasks.probe import Probe, check_probe, probe  # MuJoCo and Matplotlib are slow
    from so101_hardware.virtual import LockStepPort

    if joint not in JOINT_NAMES:
        raise So101Error(f"no joint is named {joint!r}; choose from {', '.join(JOINT_NAMES)}")
    usual = ServoSettings()
    gains = product(p or [usual.p], i or [usual.i], d or [usual.d])
    combinations = [ServoSettings(*three) for three in dict.fromkeys(gains)]
    if len(combinations) > MOST_SETTINGS:
        raise So101Error(f"that is {len(combinations)} combinations; give at most {MOST_SETTINGS}")
    for settings in combinations:
        check_probe(settings, step)
    index, out = JOINT_NAMES.index(joint), out or Path(f"probe-{joint}.html")
    recordings.check_output(out, [profile])
    ranges = load_calibration(calibration) if calibration else None
    known = load_profile(profile) if profile else None
    device = port or cast(LockStepPort, open_port(None, ranges, known)).arm

    probes: list[Probe] = []
    for settings in combinations:
        say(f"Probing {joint} at P {settings.p}, I {settings.i}, D {settings.d}")
        probes.append(probe(device, index, settings, step, ranges, known, ask=not (yes or probes)))
    where = f"through {port}" if port else "on the virtual arm"
    probe_report(index, step, probes, where).write(out)
    say(f"The servos' gains are as they were. Wrote {out}")
    runs = [
        {"p": one.settings.p, "i": one.settings.i, "d": one.settings.d, **figures_of(one)}
        for one in probes
    ]
    lines = [
        f"{row[0]:24}" + "".join(f"{cell:>19}" for cell in row[1:]) for row in table_of(probes)
    ]
    emit({"joint": joint, "report": str(out), "runs": runs}, "\n".join(lines), as_json)
