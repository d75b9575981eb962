"""`pd` on arms that differ from the joint equation in the ways that real ones do."""

import numpy as np
import pytest

from so101.trials.paths import make_path
from so101.trials.trial import run_trial
from so101_controllers.targets.basic import Chain, HoldTarget
from so101_hardware.virtual import Firmware, Mechanics, VirtualArm, reference_profile

ARMS = {
    "gear play": {"mechanics": Mechanics(gear_play=0.012)},
    "a kicking servo": {"firmware": Firmware(derivative_on_gap=True)},
    "no friction": {"profile": reference_profile(friction=0.0)},
    "a wide dead band": {"profile": reference_profile(dead_band=0.021, stribeck=0.06)},
}


@pytest.mark.parametrize("name", ARMS)
def test_it_tracks_and_then_comes_to_rest(name):
    moves = make_path("point-to-point", 3, 4.0)
    path = Chain([moves, HoldTarget(moves.position[-1], 5.0)])
    trial = run_trial("pd", VirtualArm(start="ready", **ARMS[name]), path)
    assert trial.score().rms_mrad < 5
    assert np.ptp(trial.position[-150:], axis=0).max() < 0.005
