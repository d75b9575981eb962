"""Letting other programs watch a session. Snapshots only go out, so none of them can steer it."""

import json
import math
import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from multiprocessing.connection import Client, Listener
from pathlib import Path
from typing import Any

import numpy as np

from so101.session.loop import Session
from so101.session.snapshot import Snapshot
from so101_controllers.following import Following
from so101_controllers.targets.basic import Target
from so101_description.robot import JOINT_COUNT, Matrix, Vector
from so101_description.system import Line
from so101_estimation.identification.zeros import tool_point
from so101_hardware.feetech.devices import identity_of
from so101_hardware.guard import GuardState
from so101_hardware.setup.robots import home

PERIOD = 0.05  # [s] between snapshots
PLAN_STEP, MOST_PLAN_ROWS = 0.05, 1500  # [s], -
ROWS_AT_ONCE = 30  # of a plan, since the loop waits for Python's lock while they are sampled


class Camera:
    """Takes snapshots of a session from another thread."""

    def __init__(self, session: Session) -> None:
        self._session, self._tool_point = session, tool_point(session.arm.profile)
        self._planned: Target | None = None
        self._rows: list[Vector] = []

    def snapshot(self) -> Snapshot:
        session, arm = self._session, self._session.arm
        reading, commanded = arm.latest, session.commanded
        estimate = getattr(session.controller, "estimate", None)
        return Snapshot(
            port=None if session.virtual else arm.port.name,
            simulated=session.simulated,
            calibration=arm.calibration,
            limits=arm.limits,
            tool_point=self._tool_point,
            scene=session.scene,
            reading=reading,
            status=session.status,
            reason=arm.reason,
            unwell=arm.guard.unwell * arm.holding_torque,  # the guard judges no limp arm
            powered=arm.holding_torque or session.status == GuardState.HOLDING,
            holds_object=session.holds_object and arm.holding_torque,
            law=session.controller.name,
            target=commanded if commanded is not None and arm.state.moving else reading.position,
            tool_force=estimate.tool_force if estimate and arm.holding_torque else np.zeros(3),
            plan=self._plan(session.target),
            spec=arm.profile.spec,
            base=session.tracker.state if session.tracker else None,
        )

    def _plan(self, target: Target | None) -> Matrix:
        if target is not self._planned:
            self._planned, self._rows = target, []
        if target and not isinstance(target, Following) and math.isfinite(target.duration):
            count = min(math.ceil(target.duration / PLAN_STEP) + 1, MOST_PLAN_ROWS)
            times = np.linspace(0.0, target.duration, count)[len(self._rows) :][:ROWS_AT_ONCE]
            self._rows += [target.sample(when).position for when in times]
        return np.array(self._rows).reshape(-1, JOINT_COUNT)


@contextmanager
def offered(session: Session) -> Iterator[None]:
    """Leave a note by which `attach` finds this session. Work goes on if that cannot be done."""
    note, ended = _notes() / f"{os.getpid()}-{id(session)}", threading.Event()

    def serve(line: Line) -> None:
        camera = Camera(session)
        with line, suppress(OSError):
            while not ended.wait(PERIOD):
                line.send(camera.snapshot())
            line.send(camera.snapshot())

    def accept(listener: Listener) -> None:
        with suppress(OSError), listener:
            while not ended.is_set():
                threading.Thread(target=serve, args=[listener.accept()], daemon=True).start()

    def end(address: str, acceptor: threading.Thread) -> None:
        ended.set()
        with suppress(OSError):
            note.unlink(missing_ok=True)
        with suppress(OSError):
            Client(address).close()  # which wakes `accept`
        acceptor.join(PERIOD)

    with ExitStack() as stack:
        with suppress(OSError):
            listener = Listener()
            acceptor = threading.Thread(target=accept, args=[listener], daemon=True)
            acceptor.start()
            stack.callback(end, str(listener.address), acceptor)
            port = None if session.virtual else identity_of(session.arm.port.name)
            note.parent.mkdir(parents=True, exist_ok=True)
            note.write_text(json.dumps([port, listener.address]), encoding="utf-8")
        yield


def attach(port: str | None = None, pid: int | None = None) -> Iterator[Snapshot] | None:
    """The snapshots of the program that drives `port`, or has `pid`, or else of the latest one.

    They end when it does. None if there is no such program.
    """
    notes: list[tuple[Any, ...]] = []
    for note in _notes().glob(f"{pid or '*'}-*"):
        with suppress(OSError, ValueError):  # it has just been written, or taken away
            notes.append((note.stat().st_mtime, note, *json.loads(note.read_bytes())))
    for _, note, its_port, address in sorted(notes, reverse=True):
        if port is None or its_port == identity_of(port):
            try:
                return _received(Client(address))
            except OSError:  # its program was killed
                note.unlink(missing_ok=True)
    return None


def _received(line: Any) -> Iterator[Snapshot]:
    with line, suppress(EOFError, OSError):
        while True:
            yield line.recv()


def _notes() -> Path:
    return home() / "running"
