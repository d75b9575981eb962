"""The page, put together: for an arm that it steers, or for one that it only watches."""

import asyncio
import time
import webbrowser
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain
from pathlib import Path

from so101.api.robot import Robot
from so101.session.feed import PERIOD
from so101.session.output import console, say
from so101.session.snapshot import Snapshot
from so101.ui import telling
from so101.ui.pages import TICK, Pages
from so101.ui.pilot import Pilot
from so101.ui.serving import LOOPBACK, Site, serving
from so101.ui.stage import Stage
from so101.ui.teaching import Teaching
from so101.ui.work import Work
from so101_controllers.ik.kinematics import Kinematics
from so101_description.robot import Vector
from so101_description.system import has_screen


class Page:
    """Serves from the moment that `served` yields it. Call `watch` or `steer` once."""

    def __init__(self, site: Site, pages: Pages) -> None:
        self.link, self.opened = site.link, pages.opened
        self._site, self._pages = site, pages

    def announce(self, browser: bool) -> None:
        say(f"The page is at {self.link}")
        if browser and console.is_terminal and has_screen():
            webbrowser.open(self.link)

    def watch(self, snapshots: Iterator[Snapshot], on_ready: Callable[[], None]) -> None:
        """Show them until they end."""
        for first in snapshots:
            stage = Stage(self._site.scene, first, None)
            self._show(chain([first], snapshots), stage, None, on_ready)

    def steer(self, arm: Robot, sequence_file: Path, on_ready: Callable[[], None]) -> None:
        """Until Ctrl-C, or until the arm's loop ends."""
        tell, teaching = self._pages.tell, Teaching(arm, sequence_file)

        def dragged(point: Vector) -> None:
            tell(dragged=(1000 * point).round(1).tolist())

        stage = Stage(self._site.scene, arm.snapshot(), dragged)
        self._pages.pilot = pilot = Pilot(arm, Work(arm, stage, teaching, tell), teaching, tell)
        try:
            self._show(_polled(arm), stage, pilot, on_ready)
        finally:
            pilot.close()

    def _show(
        self,
        snapshots: Iterator[Snapshot],
        stage: Stage,
        pilot: Pilot | None,
        on_ready: Callable[[], None],
    ) -> None:
        first = next(snapshots)
        kinematics = Kinematics(first.tool_point, first.spec)
        self._pages.tell(setting=telling.setting(first) | {"watching": pilot is None})
        on_ready()
        for snapshot in chain([first], snapshots):
            doing, stopped = (pilot.doing, pilot.stopped) if pilot else ("", "")
            if pilot:
                pilot.notice(snapshot)
            self._pages.tell(state=telling.state(snapshot, kinematics, doing, stopped))
            stage.show(snapshot)


@contextmanager
def served(host: str = LOOPBACK, port: int = 0) -> Iterator[Page]:
    pages = Pages()
    with (
        serving(host, port, {"link": pages.serve, "file": pages.receive_file}) as site,
        ExitStack() as stack,
    ):
        ticking = asyncio.run_coroutine_threadsafe(pages.tick(), site.scene.get_event_loop())
        stack.callback(ticking.cancel)
        stack.callback(time.sleep, 3 * TICK)  # for the last words to go out
        stack.callback(pages.tell, ended=True)
        yield Page(site, pages)


def _polled(arm: Robot) -> Iterator[Snapshot]:
    while True:
        yield arm.snapshot()
        time.sleep(PERIOD)
