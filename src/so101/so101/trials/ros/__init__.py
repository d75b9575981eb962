"""A user of a running ROS graph, for launch tests and benchmarks."""
