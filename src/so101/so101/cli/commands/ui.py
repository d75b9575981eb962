"""`so101 ui`: see the arm in a page, and steer it."""

import ipaddress
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from so101.api.connecting import connect
from so101.cli.connection import Connection, Control
from so101.session.feed import attach
from so101.session.interrupts import Interrupts
from so101.session.output import emit, say
from so101_description.errors import So101Error
from so101_description.extras import require_extra
from so101_hardware.setup.robots import home


def command(
    arm: Connection,
    control: Control,
    sequence: Annotated[
        Path | None,
        typer.Option(help="The file of taught poses and steps. Absent: one in SO101_HOME."),
    ] = None,
    host: Annotated[
        str, typer.Option(help="The address to listen on. Give this computer's for a phone.")
    ] = "127.0.0.1",
    http_port: Annotated[int, typer.Option(help="The page's port. 0 takes a free one.")] = 0,
    browser: Annotated[bool, typer.Option(help="Whether to open the page in a browser.")] = True,
) -> None:
    """Serve a page that shows the arm and steers it, until Ctrl-C, which parks the arm.

    With --watch, it shows the arm that another program is driving, and cannot steer.
    """
    require_extra("viser", "ui")
    from so101.ui.app import served

    def announce() -> None:
        page.announce(browser)
        if not _is_loopback(host):
            say("warning: whoever has that link, or can read this network, can move the arm.")
        if arm.as_json:
            emit({"link": page.link}, "", as_json=True, virtual=arm.virtual and not arm.watch)

    with suppress(KeyboardInterrupt), Interrupts().installed(), served(host, http_port) as page:
        if arm.watch:
            if (snapshots := attach(arm.port)) is None:
                raise So101Error(
                    f"no program is driving {arm.port or 'an arm'}; start one, or leave out --watch"
                )
            return page.watch(snapshots, announce)
        with connect(
            arm.port,
            arm.calibration,
            arm.known,
            control.controller,
            gains=control.gains,
            rate=control.rate,
            scene=arm.surroundings,
            world=arm.table_world(None, None),
            real_time=True,
            like=control.like,
            model=arm.model,
            seat=arm.seat,
        ) as robot:
            page.steer(robot, sequence or _usual_file(robot.snapshot().simulated), announce)


def _usual_file(virtual: bool) -> Path:
    home().mkdir(parents=True, exist_ok=True)
    return home() / ("virtual-sequence.yaml" if virtual else "sequence.yaml")


def _is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"
