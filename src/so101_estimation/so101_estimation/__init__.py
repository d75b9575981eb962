"""What the readings mean: estimation, the watchdog, logs, identification and cameras."""

import so101_description  # noqa: F401 (it keeps the released import paths alive)
