"""The filter that estimates the joints, the payload and outside forces."""

from so101_description.released import forward

__getattr__ = forward(__name__)
