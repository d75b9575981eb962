"""A simulated follower behind a simulated leader, which a virtual hand waves."""

import launch_pytest
import numpy as np
import pytest

from so101_description.robot import ARM


@launch_pytest.fixture(scope="module")
def graph(describe):
    return describe("teleop", use_planner=False)


@pytest.mark.launch(fixture=graph)
def test_the_follower_engages_softly_and_follows(operator):
    follower, leader = operator("follower"), operator("leader")
    leader.wait_for_state("off")
    follower.wait_for_state("active")

    def has_caught_up():
        leader.sleep(0.01)
        return np.abs(follower.position - leader.position)[ARM].max() < 0.03

    follower.wait(has_caught_up, "the follower at the leader")
    since = follower.now()
    for _ in range(100):
        follower.sleep(0.02)
        leader.sleep(0.02)

    followed, led = follower.series(since=since), leader.series()
    wanted = np.column_stack([np.interp(followed.time, led.time, q) for q in led.position.T])
    error = (followed.position - wanted)[followed.time < led.time[-1], ARM]
    assert np.ptp(wanted[:, ARM], axis=0).max() > 0.3
    assert np.median(np.abs(error)) < 0.015  # `direct` trails this wave by 40 mrad
    whole = follower.series()
    speed = (whole.position[20:] - whole.position[:-20]).T / (whole.time[20:] - whole.time[:-20])
    assert np.abs(speed[ARM]).max() < 1.5
    assert leader.status.state == "off", "a leader is only read"
