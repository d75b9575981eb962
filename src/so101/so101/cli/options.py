"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

PortOption = Annotated[
    str | None, typer.Option("--port", help="Serial port. Absent: the virtual arm, in lock-step.")
]
CalibrationOption = Annotated[
    str | None, typer.Option("--calibration", help="A LeRobot calibration file, or its id.")
]
ProfileOption = Annotated[
    Path | None,
    typer.Option("--profile", help="Arm profile. Absent: the stock one for the supply voltage."),
]
ControllerOption = Annotated[str, typer.Option("--controller", help="The control law, by name.")]
RateOption = Annotated[float, typer.Option("--rate", help="Cycles of the control loop a second.")]
SpeedOption = Annotated[
    float, typer.Option("--speed", help="Play the path this many times as fast.")
]
TargetArgument = Annotated[
    Path, typer.Argument(help="A target CSV, a log CSV, a LeRobot dataset or a rosbag.")
]
YesOption = Annotated[bool, typer.Option("--yes", "-y", help="Ask nothing.")]
JsonOption = Annotated[
    bool, typer.Option("--json", help="Print one JSON object; all else goes to standard error.")
]
