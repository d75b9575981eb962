"""The handle on a motion that was started with `wait=False`."""

import math
from collections.abc import Callable
from typing import Any, Concatenate, Generic, Literal, ParamSpec, Protocol, TypeVar, cast, overload

from so101.api.calls import Caller, check_duration
from so101.api.link import Call

T = TypeVar("T")
P = ParamSpec("P")


class Motion(Generic[T]):
    """A motion that is under way, or is queued behind another. `wait=False` returns one.

    On the virtual arm it advances only while the script is in `wait`, `sleep`, `ticks` or another
    motion. If it fails while nothing waits for it, the next call on the arm raises its error, and
    the motions that were queued behind it are cancelled.
    """

    def __init__(self, name: str, caller: Caller, call: Call, owner: object) -> None:
        self._name, self._caller, self._call = name, caller, call
        self._owner = owner  # an arm that nothing refers to is stopped

    def __repr__(self) -> str:
        return f"<so101.Motion {self._name}: {'done' if self.done else 'under way'}>"

    @property
    def done(self) -> bool:
        """Whether it has ended, by arriving, failing or being cancelled."""
        return self._call.done.is_set()

    def wait(self, timeout: float | None = None) -> T:
        """Wait for its end, and return what the call would have returned without `wait=False`.

        Raises:
            TimeoutError: `timeout` [s] of the arm's time has passed. The motion goes on.
            CancelledError: it was cancelled, or the arm was stopped.
            So101Error: it failed, as the call itself would have.
        """
        if timeout is not None:
            check_duration(timeout)
        if not self.done:
            until = math.inf if timeout is None else self._caller.now() + timeout
            self._caller.sleep_until(until, self._call)
        if not self.done:
            raise TimeoutError(f"{self._name} is still under way after {timeout:g} s")
        return self._caller.result(self._call)

    def cancel(self) -> None:
        """Stop it and all that is queued behind it. The arm holds. If it is done, do nothing."""
        if not self.done:
            self._caller.stop(self._call.number)


class Waitable(Protocol[P, T]):
    @overload
    def __call__(self, *args: Any, wait: Literal[False], **kwargs: Any) -> Motion[T]: ...
    @overload
    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> T: ...


def waitable(method: Callable[Concatenate[Any, P], T]) -> Waitable[P, T]:
    """Tell type checkers that `wait=False` gives a `Motion` in the place of the result."""
    return cast(Waitable[P, T], method)
