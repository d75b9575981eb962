"""Targets that arrive while the arm moves: from a leader arm, a policy or a script."""

from so101_controllers.targets.streams.stream import (
    LONGEST_DELAY,
    Stream,
    StreamError,
    as_rows,
    check_delay,
)

__all__ = ["LONGEST_DELAY", "Stream", "StreamError", "as_rows", "check_delay"]
