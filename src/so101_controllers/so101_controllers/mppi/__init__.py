"""The parts of the `mppi` law: its horizon, noise and rollouts, and detours round obstacles."""
