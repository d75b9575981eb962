"""`so101 bench`: rank the controllers on virtual arms."""

import json
import platform
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from so101.cli import options, recordings
from so101.cli.results import deliver
from so101.session.output import progress, say
from so101.tasks.track import check_speed
from so101_controllers.laws import LAWS, law_class
from so101_controllers.laws.base import Law
from so101_description.errors import So101Error
from so101_description.files import FileKind, check_output, replacing
from so101_description.servo.profile_file import profile_or_stock
from so101_description.system import usable_cores
from so101_estimation.logs import Units
from so101_hardware.setup.calibration import default_calibration, load_calibration

PATH_TIME, QUICK_PATH_TIME = 6.0, 3.0  # [s]
MOST_JOBS = 256


def command(
    out: Annotated[
        Path, typer.Option(help="The HTML report. The JSON goes beside it, ending in .json.")
    ] = Path("bench.html"),
    quick: Annotated[
        bool, typer.Option("--quick", help="One arm, short paths, the stock profile, no sweeps.")
    ] = False,
    controller: Annotated[
        list[str] | None, typer.Option(help="Only this controller; repeat it for more.")
    ] = None,
    arm: Annotated[
        list[str] | None, typer.Option(help="Only this arm; repeat it for more.")
    ] = None,
    episodes: Annotated[
        Path | None, typer.Option(help="Also follow each episode of this dataset or recording.")
    ] = None,
    speed: Annotated[float, typer.Option(help="Play the episodes this many times as fast.")] = 1.0,
    units: Annotated[Units | None, typer.Option(help="The unit of the episodes' angles.")] = None,
    namespace: recordings.NamespaceOption = None,
    columns: recordings.ColumnsOption = None,
    side: recordings.SideOption = None,
    seed: Annotated[int, typer.Option(min=0, help="Of the paths. No gain was tuned on 0.")] = 0,
    jobs: Annotated[
        int | None, typer.Option(min=1, max=MOST_JOBS, help="Processes. Absent: one for each core.")
    ] = None,
    calibration: options.CalibrationOption = None,
    profile: Annotated[
        Path | None, typer.Option(help="Give every controller this profile; identify no arm.")
    ] = None,
    as_json: options.JsonOption = False,
    model: options.ModelOption = None,
) -> None:
    """Score the controllers on seeded paths and virtual arms, and write a report."""
    from so101.reports.bench import bench_report, ranking_text
    from so101.trials import cases, ladder  # MuJoCo and Matplotlib are slow to import
    from so101_hardware.virtual import ARM_NAMES, LIFELIKE_NAMES

    laws = _chosen(controller, [*LAWS, *cases.TUNED], "controller")
    laws = laws or [*_tracking_laws(), *cases.TUNED]
    arms = _chosen(arm, [*LIFELIKE_NAMES, *ARM_NAMES], "arm")
    arms = arms or list(LIFELIKE_NAMES[:1] if quick else LIFELIKE_NAMES)
    check_speed(speed)
    if out.suffix.lower() not in (".html", ".htm"):
        raise So101Error(f"--out {out} is not an HTML file; give a name such as bench.html")
    data = out.with_suffix(".json")
    for file, kind in ((out, FileKind.PAGE), (data, FileKind.RESULTS)):
        check_output(file, kind, [episodes, profile, calibration])
    calibrated = load_calibration(calibration) if calibration else default_calibration()
    how = recordings.Reading(None, units, namespace, columns, side).keywords
    recorded = ladder.read_episodes(episodes, calibrated, speed=speed, **how) if episodes else {}
    told = profile_or_stock(profile, model) if profile or quick else None

    duration = QUICK_PATH_TIME if quick else PATH_TIME
    planned = cases.plan_cases(laws, arms, list(recorded), seed, duration, sweeps=not quick)
    jobs = jobs or usable_cores()
    first = "" if told else "Identifying the arms, then "
    with progress(f"{first}{len(planned)} runs in {jobs} processes") as advance:
        rows = ladder.run_cases(planned, calibrated, recorded, told, jobs, advance, model)

    result = {
        "simulated": True,
        "virtual": True,
        "seed": seed,
        "profile": str(profile or ("stock" if told else "identified")),
        "machine": f"{platform.machine()}, Python {platform.python_version()}",
        "controllers": ladder.summarise(rows),
        "runs": rows,
    }

    def save() -> None:
        with replacing(data) as draft:
            draft.write_text(json.dumps(result, indent=1) + "\n")
        bench_report(result).write(out)
        say(f"Wrote {out} and {data}")

    deliver(save, result, ranking_text(result), as_json, virtual=True)


def _tracking_laws() -> list[str]:
    """All but `mimic` and those that touch on purpose, which lag or give way by design."""
    laws = [name for name in LAWS if name != "mimic"]
    return [name for name in laws if law_class(name).force_budget is Law.force_budget]


def _chosen(names: list[str] | None, known: Sequence[str], what: str) -> list[str]:
    for name in names or ():
        if name not in known:
            raise So101Error(f"there is no {what} {name!r}; choose from {', '.join(known)}")
    return list(dict.fromkeys(names or ()))
