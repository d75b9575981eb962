"""The session that trials share: a stopped arm is a result, and Ctrl-C is not."""

import signal

import pytest

from so101.session.errors import FaultError
from so101.trials.virtual import virtual_session
from so101_description.robot import is_folded
from so101_hardware.feetech.registers import TORQUE_ENABLE
from so101_hardware.virtual import VirtualArm


@pytest.mark.parametrize("parks", [False, True])
def test_the_arm_ends_without_torque_and_parks_only_if_asked(parks):
    arm = VirtualArm(start="ready")
    with virtual_session(arm, parks=parks) as session:
        session.hold(0.1)
    assert is_folded(arm.true_position()) == parks
    assert not any(servo[TORQUE_ENABLE] for servo in arm.servos)


def test_a_fault_reaches_the_trial_and_a_signal_passes_it():
    with pytest.raises(FaultError, match="a trial"), virtual_session(VirtualArm()) as session:
        session.observers.append(lambda *_: session.arm.fault("a trial"))
        session.hold(0.1)
    with pytest.raises(KeyboardInterrupt), virtual_session(VirtualArm()) as session:
        session.observers.append(lambda *_: signal.raise_signal(signal.SIGINT))
        session.hold(0.1)
