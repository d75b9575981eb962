"""`so101 self-test`: check what we assume of the servos' firmware, for a report to send us."""

from pathlib import Path
from typing import Annotated

import typer

from so101.cli.connection import Connection
from so101.session.output import emit, say
from so101.tasks.self_test import self_test
from so101.tasks.self_test.checks import EXPECTED


def command(
    arm: Connection,
    out: Annotated[Path, typer.Option(help="The report to write.")] = Path("self-test.json"),
) -> None:
    """Test the servos' firmware with small motions, and write a report without personal details."""
    say("The arm unfolds, moves each joint by a few degrees, and parks. It takes half a minute.")
    report = self_test(
        arm.port,
        out,
        arm.calibration,
        arm.known,
        scene=arm.surroundings,
        ask=not arm.yes,
        model=arm.model,
        seat=arm.seat,
    )
    lines = [
        f"{result:<12} {EXPECTED[name]}: {observed}" for name, result, observed, _ in report.checks
    ]
    lines.append(f"Checks: {report.summary}. A difference is news to us, not a fault of the arm.")
    lines.append(f"Wrote {out}, which holds no personal details. Please send us a real arm's.")
    emit({"file": str(out), **report.to_dict()}, "\n".join(lines), arm.as_json, report.virtual)
