"""`so101 guide`: move the arm by hand, and record the path."""

from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from so101.cli import options
from so101.session.opening import open_session
from so101.session.output import emit
from so101.session.saving import save_run, saving_afterwards
from so101.tasks.guide import check_duration, get_ready, hand_over, take_back
from so101.tasks.touch import check_gains
from so101_description.robot import ARM
from so101_estimation.logs import check_writable


def command(
    record: Annotated[
        Path | None, typer.Option(help="Write the path to this CSV, for `so101 track`.")
    ] = None,
    duration: Annotated[float | None, typer.Option(help="[s] Absent: until Enter.")] = None,
    payload: Annotated[float, typer.Option(help="[kg] that you will put into the jaw.")] = 0.0,
    friction: Annotated[
        float, typer.Option(help="The share of friction to help with. Lower it if the arm creeps.")
    ] = 0.6,
    rate: options.RateOption = 100.0,
    port: options.PortOption = None,
    calibration: options.CalibrationOption = None,
    profile: options.ProfileOption = None,
    yes: options.YesOption = False,
    as_json: options.JsonOption = False,
) -> None:
    """Let the arm float, so that you can move it by hand. It stays where you let go."""
    check_duration(duration)
    if record is not None:
        check_writable(record)
    gains, run = {"payload": payload, "friction": friction}, None
    connect = open_session(port, calibration, profile, "pd", rate, ask=not yes)
    with saving_afterwards(lambda: save_run(record, run)), connect as session:
        check_gains(session, "guide", gains)
        get_ready(session)
        session.run = None
        try:
            log = hand_over(session, "guide", gains, duration).log
        finally:
            run = session.run
        session.result = result = {
            "duration_s": log.duration,
            "range_rad": float(np.ptp(log.column("position")[:, ARM], axis=0).max()),
            "record": record and str(record),
        }
        take_back(session)
    text = "guided for {duration_s:.1f} s, by up to {range_rad:.2f} rad".format_map(result)
    emit(result, text + (" (virtual arm)" if port is None else ""), as_json)
