"""Saving what a session recorded, however it ends."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from so101.session.forces import forces_of
from so101.session.loop import Session
from so101.session.output import say
from so101_description.errors import So101Error
from so101_description.files import FileKind, check_output
from so101_estimation.logs import Recorder
from so101_estimation.logs.streaming import LogStream

ROW_BYTES = 440  # of a log's row, with zero corrections


class SavingError(So101Error):
    """The work was done, but its file could not be written. `result` is the work's."""


@contextmanager
def recording(session: Session, path: str | Path | None, seconds: float = 0.0) -> Iterator[None]:
    """Stream the runs that are recorded inside to one log at `path`, if there is a path.

    `seconds` is how long they should take, if that is known: the disk must have room for it.

    Raises:
        SavingError: at the end, with `session.result`, if all went well but for the writing.
    """
    if path is None:
        yield
        return
    check_output(path, FileKind.LOG, size=ROW_BYTES * seconds / session.pacer.period)
    make, partner = session.new_recorder, session.arm.partner
    is_virtual = session.virtual or bool(partner and partner.seat.virtual)

    def forces() -> list[float]:
        felt = forces_of(session.estimate)
        return [*felt.torque.tolist(), *felt.tool_force.tolist(), felt.grip_force]

    def new_recorder() -> Recorder:
        recorder = make()
        recorder.virtual, recorder.forces = is_virtual, forces
        stream.add(recorder)
        return recorder

    def finish() -> None:
        session.new_recorder = make
        stream.close()
        if stream.failure:
            raise SavingError(stream.failure, session.result)
        if stream.written:
            say(f"Wrote {path}")

    stream = LogStream(Path(path), session.pacer.period, lambda text: say(f"warning: {text}"))
    with saving_if_stopped(finish):
        session.new_recorder = new_recorder
        yield
    finish()


@contextmanager
def saving_if_stopped(save: Callable[[], None]) -> Iterator[None]:
    """Save if the block fails. An error in saving is told after that failure, not in its place."""
    try:
        yield
    except BaseException as first:
        try:
            save()
        except (So101Error, OSError) as second:
            if isinstance(first, So101Error):
                first.args = (f"{first}. Also, {second}",)
            else:
                say(f"warning: {second}")
        except KeyboardInterrupt:
            pass  # the work is ending already
        raise
