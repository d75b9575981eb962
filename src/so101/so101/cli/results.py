"""Saving a command's file and showing its result, so that neither is lost with the other."""

from collections.abc import Callable, Mapping
from typing import Any

from so101.session.interrupts import undisturbed
from so101.session.output import emit
from so101_description.errors import So101Error


def deliver(
    save: Callable[[], object], result: Mapping[str, Any], text: str, as_json: bool, virtual: bool
) -> None:
    """Run `save`, and show the result. A signal waits for both; a failure to save shows it too."""
    with undisturbed():
        try:
            save()
        except (So101Error, OSError) as error:
            if not as_json:
                emit(result, text, as_json, virtual)
            marked = {**result, "virtual": True} if virtual else result
            raise So101Error(str(error), marked) from error
        emit(result, text, as_json, virtual)
