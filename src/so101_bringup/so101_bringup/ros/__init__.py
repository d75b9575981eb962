"""The parts of the launch files, and the node that feeds RViz."""
