"""Where the joints should be, as a function of time."""

from so101_description.released import forward

__getattr__ = forward(__name__)
