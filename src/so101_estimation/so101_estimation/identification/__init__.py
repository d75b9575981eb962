"""Measuring an arm: excitation, fit, replay and the error budget. See docs/identification.md."""
