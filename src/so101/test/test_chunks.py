"""A policy's chunks, given whole to a virtual arm."""

import pytest

from so101.benchmarks.seams import ERROR, scores
from so101_description.servo.profile_file import load_profile


@pytest.mark.parametrize(("law", "latency"), [("pd", 0.0), ("mimic", 0.1)])
def test_whole_chunks_halve_the_jerk_and_add_no_delay(identified_typical, law, latency):
    profile = load_profile(identified_typical)
    single, whole = (scores(profile, law, latency, whole, ERROR, 7) for whole in (False, True))
    assert whole[0] < single[0] / 2 and whole[1] < single[1] + 5.0  # [rad/s³] and [ms]
