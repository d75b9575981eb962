"""What the launch files call, and the nodes that only they start."""

import so101_description  # noqa: F401 (it keeps the released import paths alive)
