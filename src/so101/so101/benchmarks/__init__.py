"""Measurements of accuracy and speed. A module with a `main` runs by `python -m`."""
