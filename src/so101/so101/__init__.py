"""Control the SO-101 arm from Python."""
