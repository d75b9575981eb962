"""Drive the arm as a policy does: by single targets, and then by chunks that come late.

python examples/stream_targets.py [PORT [CALIBRATION [PROFILE]]]; without a port, the virtual arm.
"""

import sys

import numpy as np

import so101

RATE = 30.0  # [Hz]
HOME = np.array([0.0, -0.4, -0.2, 0.4, 0.0, 0.4])


def policy(time):
    """Stands in for a leader arm or a network: the angles [rad] at a time [s]."""
    return HOME + (1.0 - np.cos(np.pi * time)) * np.array([0.25, 0.1, -0.1, 0.2, 0.3, 0.1])


def report(label, errors):
    print(f"{label}: {1000 * np.sqrt(np.mean(np.square(errors)[:, :5])):.1f} mrad RMS")


with so101.connect(*sys.argv[1:]) as arm:
    arm.move(HOME)

    began, errors = arm.read().time, []
    for _ in arm.ticks(RATE, duration=4.0):
        state = arm.read()
        arm.stream(policy(state.time - began), stamp=state.time)
        errors.append(state.position - policy(state.time - began))
    report("single targets", errors)

    errors = []
    for _ in arm.ticks(2.0, duration=3.0):
        state = arm.read()
        rows = [policy(state.time - began + row / RATE) for row in range(30)]
        arm.sleep(0.1)  # inference takes a while, so the chunk's first rows are past when it comes
        arm.stream_chunk(rows, RATE, start=state.time)
        errors.append(state.position - policy(state.time - began))
    report("chunks", errors)
