"""Passing a page's orders to the arm: one at a time, and with a stop ahead of them all."""

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from so101.api.robot import Robot
from so101.session.errors import CancelledError
from so101.session.snapshot import Snapshot
from so101.ui.teaching import Teaching
from so101.ui.telling import sentence
from so101.ui.work import DOING, Work
from so101_description.errors import So101Error

AGAIN = 0.02  # [s] after which a stop is repeated, if the order that it was to end goes on

logger = logging.getLogger(__name__)


class Pilot:
    """`stop`, `take` and `notice` do not wait for the arm's work."""

    def __init__(self, arm: Robot, work: Work, teaching: Teaching, tell: Callable[..., None]):
        self._arm, self._work, self._teaching, self._tell = arm, work, teaching, tell
        self._mover, self._editor = ThreadPoolExecutor(1), ThreadPoolExecutor(1)
        self.doing = ""  # in the page's words
        self.stopped = ""  # why it last was
        self._stops = self._done = 0
        self._taking, self._parked_warm = threading.Lock(), False
        self._begun_at: int | None = None  # the count of stops, when the running order was given
        self._jog: dict[str, Any] | None = None  # the latest, until it is passed on
        self._press = self._void_press = None  # a page names each holding of its keys
        tell(teaching=teaching.shown)

    def close(self) -> None:
        """Take no more orders. Closing the arm ends the one that runs."""
        self._stops += 1
        self._mover.shutdown(wait=False, cancel_futures=True)
        self._editor.shutdown()

    def stop(self, reason: str) -> None:
        self._stops += 1
        self._void_press, self.stopped = self._press, reason
        threading.Thread(target=self._halt, args=[self._stops], daemon=True).start()

    def notice(self, snapshot: Snapshot) -> None:
        """Tell of what went wrong between orders, and park a warm arm once, as a command would."""
        if not self.doing:
            self._report(self._hear)
        is_due = bool(snapshot.unwell) and snapshot.status == "holding"
        if is_due and not (self.doing or self._parked_warm):
            self._parked_warm = True
            self.take({"do": "park"}, is_overtaken=False)
            self._say(sentence(snapshot.unwell), failed=True)
        self._parked_warm &= bool(snapshot.unwell)

    def _hear(self) -> None:
        self._arm.read()  # or the next order would raise that error, and not be done

    def take(self, order: dict[str, Any], is_overtaken: bool) -> None:
        """`is_overtaken` if the arm was stopped after the order was given."""
        action = order["do"]
        arguments = {key: value for key, value in order.items() if key not in ("do", "tick")}
        with self._taking, suppress(RuntimeError):  # it has been closed
            if action == "jog":
                self._take_jog(is_overtaken, **arguments)
            elif action in Teaching.EDITS:
                self._editor.submit(self._report, self._edit, action, arguments)
            elif action in DOING and self.doing:
                self._say("The arm is busy. Wait for it, or stop it.", failed=True)
            elif action in DOING:
                self.doing = DOING[action]
                self._tell(note=None)
                self._mover.submit(self._do, self._stops, action, arguments)

    def _take_jog(
        self,
        is_overtaken: bool,
        press: Any,
        joints: list[float],
        tool: list[float],
        base: list[float] | None = None,
    ) -> None:
        """A key that was held through a stop, or through other work, must be pressed anew."""
        self._press = press
        if self.doing or is_overtaken:
            self._void_press = press
        elif press != self._void_press:
            self._jog = {"joints": joints, "tool": tool, "base": base}
            self._mover.submit(self._report, self._pass_jog, self._stops)

    def _pass_jog(self, stops: int) -> None:
        jog, self._jog = self._jog, None
        if jog is not None:
            self._work.forget_plan()
            press, hindrance = self._press, ""
            try:
                hindrance = self._unless_stopped(stops, lambda: self._push(**jog))
            except So101Error:
                self._void_press = press
                raise
            finally:
                self._tell(hindrance=hindrance and sentence(hindrance))

    def _push(self, joints: list[float], tool: list[float], base: list[float] | None) -> str:
        if base:
            self._arm.drive_at(*base)
        return self._arm.jog(joints, tool)

    def _do(self, stops: int, action: str, arguments: dict[str, Any]) -> None:
        def act() -> str | None:
            if action != "run":
                self._work.forget_plan()
                self._work.wipe()
            return getattr(self._work, action)(**arguments)

        self._report(self._unless_stopped, stops, act)
        self.doing, self._done = "", self._done + 1
        self._tell(done=self._done)  # a count, by which a page can tell that its order is over

    def _unless_stopped(self, stops: int, act: Callable[[], Any]) -> Any:
        self._begun_at = stops
        try:
            return act() if stops == self._stops else None
        except CancelledError:
            return None
        finally:
            self._begun_at = None

    def _halt(self, stops: int) -> None:
        """An order can slip in just behind a stop, so that is repeated until the order is over."""
        self._arm.stop()
        while (begun_at := self._begun_at) is not None and begun_at < stops:
            self._arm.stop()
            time.sleep(AGAIN)

    def _edit(self, action: str, arguments: dict[str, Any]) -> None:
        getattr(self._teaching, action)(**arguments)
        self._tell(teaching=self._teaching.shown, note=None)

    def _report(self, act: Callable[..., str | None], *arguments: Any) -> None:
        try:
            if text := act(*arguments):
                self._say(text)
        except (So101Error, OSError) as error:
            self._say(sentence(str(error).replace("call `reset()`", "press Reset")), failed=True)
        except Exception as error:  # the page must hear of it, and go on taking orders
            logger.exception("an order of the page failed")
            self._say(f"That could not be done: {error!r}", failed=True)

    def _say(self, text: str, failed: bool = False) -> None:
        self._tell(note={"text": text, "failed": failed})
