"""Everything at the serial port: the Feetech bus, the guard and the virtual arm."""
