"""Feetech's serial bus: the protocol, the registers and the port."""
