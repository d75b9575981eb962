"""`so101 setup-motors`: give each new servo its id."""

from collections.abc import Callable
from contextlib import closing
from typing import Annotated

import typer

from so101.cli import options
from so101.session.interrupts import undisturbed
from so101.session.output import agrees, ask, emit, say
from so101.tasks.calibrate import id_of
from so101_description.errors import So101Error
from so101_description.robot import JOINT_NAMES, spec_of
from so101_hardware.feetech import registers
from so101_hardware.feetech.bus import Bus
from so101_hardware.feetech.port import Port
from so101_hardware.feetech.serial_port import SerialPort
from so101_hardware.setup.commissioning import assign_id, find_lone_servo


def command(
    joint: Annotated[
        str | None, typer.Option(help="Set up this joint's servo alone, as after a repair.")
    ] = None,
    port: options.PortOption = None,
    yes: options.YesOption = False,
    as_json: options.JsonOption = False,
    model: options.ModelOption = None,
) -> None:
    """Store ids 1 to 6 and 1 Mbaud in the servos, connected to the board one at a time.

    A LeKiwi's wheels get 7 to 9.
    """
    base = spec_of(model).base
    wheels = dict(zip(base.wheels, base.ids, strict=True)) if base else {}
    names = [*JOINT_NAMES, *wheels]
    ids = {name: wheels.get(name) or id_of(name) for name in ([joint] if joint else names[::-1])}
    if port and yes and joint is None:
        raise So101Error("the cable must move between servos, so --yes needs a --joint")

    def prompt(name: str) -> None:
        if not yes:
            ask(f"Connect the board to the servo of {name}, and to no other. Then press Enter.")

    line, connect = (SerialPort(port), prompt) if port else _new_virtual_servos(names, model)
    done: dict[str, int] = {}
    with closing(line):
        bus = Bus(line)
        for name in ids:
            connect(name)
            old_id, baud_rate = find_lone_servo(bus)
            # Ids from an earlier set-up, in another order, look the same; hence only a question.
            if done and old_id == min(done.values()):
                question = f"This servo has id {old_id}, like the last. Is it another one?"
                if not agrees(question):
                    raise So101Error(f"{name} was not set up; move the cable, and use --joint")
            done[name] = ids[name]
            with undisturbed():
                assign_id(bus, old_id, done[name])
                say(f"{name}: id {old_id} at {baud_rate} baud is now id {done[name]}")
    text = "Chain the servos together, then run `so101 calibrate`."
    emit({"ids": done}, text, as_json, virtual=port is None)


def _new_virtual_servos(names: list[str], model: str | None) -> tuple[Port, Callable[[str], None]]:
    from so101_hardware.virtual import DEFAULT_ARM, LockStepPort, named_arm

    arm = named_arm(DEFAULT_ARM, calibrated=False, model=model)
    for name in names:
        arm.servo(name).store({registers.ID: 1})

    def connect(wanted: str) -> None:
        for name in names:
            arm.silence(name, name != wanted)

    return LockStepPort(arm), connect
