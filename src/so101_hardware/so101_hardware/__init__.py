"""Everything at the serial port: the Feetech bus, the guard and the virtual arm."""

import so101_description  # noqa: F401 (it keeps the released import paths alive)
