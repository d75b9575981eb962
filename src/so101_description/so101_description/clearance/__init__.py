"""What surrounds the arm, and how far the arm is from it and from itself."""

from so101_description.released import forward

__getattr__ = forward(__name__)
