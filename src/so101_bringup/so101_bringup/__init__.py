"""The `so101` command, its control loop, reports and benchmarks."""

import so101_description  # noqa: F401 (it keeps the released import paths alive)
