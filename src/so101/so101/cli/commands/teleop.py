"""`so101 teleop`: make the follower copy a leader arm."""

import math
from pathlib import Path
from typing import Annotated

import typer

from so101.cli import options
from so101.cli.connection import Connection, Control
from so101.session.errors import StoppedError
from so101.session.output import say
from so101.tasks.teleop import teleoperate
from so101_description.errors import So101Error
from so101_hardware.guard import GuardState
from so101_hardware.setup.finding import leader_of, same_port


def command(
    arm: Connection,
    control: Control,
    leader_port: Annotated[str | None, typer.Option(help="The leader's serial port.")] = None,
    leader_calibration: Annotated[
        str | None, typer.Option(help="Its LeRobot calibration file or id. Absent: the servos'.")
    ] = None,
    leader_robot: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="A leader from `so101 setup --leader`, in place of both."
        ),
    ] = None,
    delay: options.DelayOption = 0.0,
    duration: Annotated[
        float | None, typer.Option(help="Seconds to go on for. Absent: until Ctrl-C.")
    ] = None,
    watchdog: Annotated[bool, typer.Option(help="Stop when the follower meets something.")] = True,
    record: options.RecordOption = None,
    floating: Annotated[
        bool, typer.Option("--float", help="Power the leader, so that it carries its own weight.")
    ] = False,
    feedback: Annotated[
        float,
        typer.Option(
            help="The share, up to 1, of the follower's contact and grip force with which the "
            "floating leader pushes back. The follower then presses with up to 8 N, and goes on."
        ),
    ] = 0.0,
    leader_profile: Annotated[
        Path | None, typer.Option(help="The floating leader's profile. Absent: a stock leader's.")
    ] = None,
) -> None:
    """Follow a leader arm until Ctrl-C, and park. While the leader is lost, the follower holds."""
    if leader_robot is not None:
        leader_port, file = leader_of(leader_robot, leader_port)
        leader_calibration = leader_calibration or file
    if leader_port is None:
        raise typer.BadParameter("give it, or --leader-robot", param_hint="--leader-port")
    if arm.port is not None and same_port(arm.port, leader_port):
        raise So101Error("--port and --leader-port are one port; give each arm its own")
    seconds, session = math.inf if duration is None else duration, None
    try:
        with arm.open(control) as session, arm.recording(session, record, leader_profile):
            session.watchdog = session.watchdog if watchdog else None
            teleoperate(
                session,
                leader_port,
                leader_calibration,
                delay,
                seconds,
                bool(record),
                floating,
                feedback,
                leader_profile,
            )
    except StoppedError as error:
        # Ctrl-C is the usual end, and no failure if the arm then parks.
        ran = session and session.run and session.interrupts.first
        if not (session and ran and session.arm.state is GuardState.OFF):
            raise
        say(str(error))  # which tells how the servos were left
    assert session is not None
    result, text = session.result, "The follower never reached the leader"
    if "rms_mrad" in result:
        text = "Followed for {followed_s:.0f} s, {rms_mrad:.1f} mrad RMS off".format_map(result)
    arm.show(result, text)
