"""Where the arm should go and which goals take it there: targets, laws, IK and planning."""

import so101_description  # noqa: F401 (it keeps the released import paths alive)
