"""The version, as a constant, because a colcon build has no distribution to ask."""

__version__ = "0.1.0"
