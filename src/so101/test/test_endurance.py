import os

import pytest

from so101.benchmarks.endurance import endure

takes_two_minutes = pytest.mark.skipif(not os.environ.get("SO101_LONG"), reason="set SO101_LONG=1")


@pytest.mark.parametrize("duration", [180.0, pytest.param(3600.0, marks=takes_two_minutes)])
def test_random_faults_break_no_limit_and_memory_stays_flat(duration):
    result = endure(duration)
    assert not result.broken
    assert len(result.mishaps) >= 11 and len(result.cycles) == 6
    assert result.cycles["starting"] + result.cycles["active"] > 0.4 * result.cycles.total()
    assert result.blocks[-1] - result.blocks[0] < 1000  # of some 500 000; a cycle makes about 50
