"""Kinematics of the tool, forward and inverse."""

from so101_description.released import forward

__getattr__ = forward(__name__)
