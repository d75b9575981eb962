"""The base of every error that a user can cause or cure."""

from collections.abc import Mapping
from typing import Any


class So101Error(Exception):
    """A failure whose message names the cause and the remedy. Commands print it as it is.

    `result` is what was found before the failure; `--json` prints it beside the message.
    """

    def __init__(self, message: str, result: Mapping[str, Any] | None = None) -> None:
        super().__init__(message)
        self.result = result or {}
