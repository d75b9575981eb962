"""Measuring an arm: excitation, fit, replay, error budget. See docs/design/identification.md."""
