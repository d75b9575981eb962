"""Saving what a session recorded, however it ended."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from so101.session.interrupts import Interrupts
from so101.session.loop import Run, Session
from so101.session.output import say
from so101_description.errors import So101Error
from so101_estimation.logs import write_log


@contextmanager
def saving_afterwards(save: Callable[[], None]) -> Iterator[None]:
    """Around a session: save once the arm is safe, also after a stop, and whatever Ctrl-C says."""

    def undisturbed() -> None:
        interrupts = Interrupts()
        with interrupts.deferred(), interrupts.installed():
            save()

    try:
        yield
    except BaseException:
        try:
            undisturbed()
        except (So101Error, OSError) as error:  # it must not hide how the arm was left
            say(f"warning: {error}")
        raise
    undisturbed()


@contextmanager
def recorded(opening: AbstractContextManager[Session], record: Path | None) -> Iterator[Session]:
    """Enter `opening`, an `open_session`, and save its last run afterwards if `record` is given."""
    opened: list[Session] = []
    saving = saving_afterwards(lambda: save_run(record, opened[0].run if opened else None))
    with saving, opening as session:
        opened.append(session)
        yield session


def save_run(record: Path | None, run: Run | None) -> None:
    if record is not None and run is not None and len(run.recorder):
        write_log(record, run.log)
        say(f"Wrote {record}")
