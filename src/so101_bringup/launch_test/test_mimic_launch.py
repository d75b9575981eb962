"""`controller:=mimic like:=FILE`, as a user launches it."""

from dataclasses import replace

import numpy as np

from so101.trials.ros.processes import LEAN_LAUNCH
from so101_controllers.ros.trajectories import to_trajectory
from so101_controllers.targets.basic import QuinticMove
from so101_description.model.dynamics import ArmModel
from so101_description.robot import named_pose
from so101_description.servo.profile import stock_profile
from so101_description.servo.profile_file import save_profile


def test_the_arm_sags_as_the_one_that_it_is_like(start, sim, tmp_path):
    heavy, ready = replace(stock_profile(), payload=0.4), named_pose("ready")
    save_profile(tmp_path / "heavy.yaml", heavy)
    _, user = start(sim, "controller:=mimic", f"like:={tmp_path / 'heavy.yaml'}", pose=None)
    move = QuinticMove.within(user.position, ready, 1.5)
    user.send(to_trajectory(move))
    user.sleep(move.duration + 1.0)
    joints = heavy.joints  # the elbow has lifted its load, against the friction
    drive = (abs(ArmModel(0.4).gravity(ready)) + joints.friction) / (1.0 - joints.load_friction)
    assert np.isclose((user.position - ready)[2], (drive / joints.stiffness)[2], atol=0.02)


def test_like_without_mimic_is_refused(run, tmp_path):
    process = run(*LEAN_LAUNCH, f"like:={tmp_path}")
    assert process.wait() != 0 and "only the controller `mimic`" in process.output
