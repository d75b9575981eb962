"""The parts of the `mppi` law: its horizon, noise and rollouts, and detours round obstacles."""

from so101_description.released import forward

__getattr__ = forward(__name__)
