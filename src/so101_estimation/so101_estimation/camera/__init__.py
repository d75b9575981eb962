"""Camera geometry: the lens, the calibration board, hand-eye. See docs/reference/cameras.md.

A camera's frame is optical: x to the right of the image, y down, z forward. The centre of the
top left pixel is (0, 0). `a_from_b` is the 4 x 4 that takes coordinates in b to those in a.
"""
