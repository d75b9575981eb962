"""The `so101` command, its control loop, reports and benchmarks."""
