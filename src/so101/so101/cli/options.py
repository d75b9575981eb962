"""Options that several commands share, so that one name has one meaning.

Help texts give units in words, because Rich takes "[m]" for markup and drops it.
"""

from pathlib import Path
from typing import Annotated, Any

import typer


def _laws(incomplete: str) -> list[str]:
    from so101_controllers.laws import LAWS  # only when a shell asks

    return [name for name in LAWS if name.startswith(incomplete)]


def _ports(incomplete: str) -> list[str]:
    from so101_hardware.feetech.serial_port import adapter_names

    return [name for name in adapter_names() if name.startswith(incomplete)]


def _robots(incomplete: str) -> list[str]:
    from so101_hardware.setup.robots import robot_names

    return [name for name in robot_names() if name.startswith(incomplete)]


def _model(name: str) -> str:
    from so101_description.robot import spec_of

    return spec_of(name).model


ModelOption = Annotated[
    str | None,
    typer.Option(
        "--model",
        metavar="MODEL",
        parser=_model,
        help="so101, so100, lekiwi, or lekiwi100 for one with an SO-100. "
        "Absent: the robot's or the profile's, or else so101.",
    ),
]
RobotOption = Annotated[
    str | None,
    typer.Option(
        "--robot",
        metavar="NAME",
        help="A robot from `so101 setup`, whose port and files are used where none are given. "
        "Absent: the one that SO101_ROBOT names, if any.",
        autocompletion=_robots,
    ),
]
VirtualOption = Annotated[
    bool, typer.Option("--virtual", help="Rehearse on a virtual arm that is made like the robot.")
]
PortOption = Annotated[
    str | None,
    typer.Option(
        "--port",
        help="The arm's serial port. Absent: the robot's, or else a virtual arm.",
        autocompletion=_ports,
    ),
]
CalibrationOption = Annotated[
    str | None, typer.Option("--calibration", help="A LeRobot calibration file, or its id.")
]
LeaderOption = Annotated[
    bool, typer.Option("--leader", help="A calibration id is that of a leader arm.")
]
ProfileOption = Annotated[
    Path | None,
    typer.Option(
        "--profile",
        help="Arm profile. Absent: the stock one for the supply voltage. "
        "Without --port, a fitted one also shapes the virtual arm.",
    ),
]
SceneOption = Annotated[
    Path | None, typer.Option("--scene", help="A scene file: the table and obstacles to avoid.")
]
ControllerOption = Annotated[
    str, typer.Option("--controller", help="The control law, by name.", autocompletion=_laws)
]
GainOption = Annotated[
    list[str] | None,
    typer.Option(
        "--gain",
        metavar="NAME=VALUE",
        help="Set one of the controller's gains, over the profile's. Repeatable.",
    ),
]
LikeOption = Annotated[
    Path | None,
    typer.Option(
        "--like",
        help="The arm that `mimic` moves like: a profile, a LeRobot dataset or an MJCF file. "
        "Absent: this one, as its profile describes it.",
    ),
]
RateOption = Annotated[
    Any,  # a `Rate`, but Typer takes no union
    typer.Option(
        "--rate",
        parser=lambda text: "auto" if str(text).lower() == "auto" else float(text),
        metavar="HZ|auto",
        help="The control loop's rate, in Hz. `auto` measures the bus and takes up to 400.",
    ),
]
SpeedOption = Annotated[
    float, typer.Option("--speed", help="Play the path this many times as fast.")
]
DelayOption = Annotated[
    float,
    typer.Option(
        "--delay", help="Seconds to trail a stream by. 0 predicts; 0.07 joins 30 Hz samples."
    ),
]
UntilEnterOption = Annotated[
    float | None, typer.Option("--duration", help="Seconds to go on for. Absent: until Enter.")
]
RecordOption = Annotated[
    Path | None, typer.Option("--record", help="Write the run to this log CSV, as it goes.")
]
TargetArgument = Annotated[
    Path, typer.Argument(help="A target or log CSV, a Parquet file, a dataset or a rosbag.")
]
VirtualTableOption = Annotated[
    float | None,
    typer.Option(
        "--virtual-table", help="The virtual table's true height, in metres. Absent: the scene's."
    ),
]
VirtualStiffnessOption = Annotated[
    float | None,
    typer.Option(
        "--virtual-stiffness", help="The virtual table's stiffness, in N/m. Absent: a hard table."
    ),
]
VirtualTiltOption = Annotated[
    tuple[float, float] | None,
    typer.Option(
        "--virtual-tilt-deg",
        metavar="X Y",
        help="The degrees by which the virtual table rises along x and along y.",
    ),
]
ParkOption = Annotated[bool, typer.Option("--park", help="Then fold and turn torque off.")]
WatchOption = Annotated[
    bool, typer.Option("--watch", help="Show the arm in a page that cannot steer it.")
]
YesOption = Annotated[bool, typer.Option("--yes", "-y", help="Ask nothing.")]
JsonOption = Annotated[
    bool, typer.Option("--json", help="Print one JSON object; all else goes to standard error.")
]
