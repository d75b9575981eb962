"""The arm as rigid bodies: its URDF, frames, kinematics and dynamics."""

from so101_description.released import forward

__getattr__ = forward(__name__)
