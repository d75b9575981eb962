"""The SO-100 is the makers' arm, in the SO-101's names, zeros and directions."""

from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest

from so101_description.clearance.checks import Clearance
from so101_description.clearance.scene import Scene
from so101_description.model.chain import joint_placements
from so101_description.model.dynamics import ArmModel
from so101_description.model.urdf import robot_urdf
from so101_description.robot import LEKIWI, MODELS, SO100, SO101, ModelError, spec_of
from so101_description.servo.profile import stock_profile
from so101_description.servo.profile_file import load_profile, save_profile

# Worked out with Pinocchio from the makers' so100.urdf, turned to face along x: our angles, the
# jaw's hinge [m], and the torque of gravity [N m] at shoulder_lift, elbow_flex and wrist_flex.
MAKERS = [
    ((0.0, 0.0, 0.0, 0.0, 0.0, 0.0), (0.3232, 0.0, 0.25697), (-0.5697, -0.4749, -0.126)),
    ((0.7, -0.5, 0.4, 0.9, 1.0, 0.3), (0.21035, -0.11688, 0.19684), (-0.29, -0.4336, -0.0876)),
    ((-1.3, 0.8, -1.1, -0.6, -2.0, 1.2), (0.14778, 0.30083, 0.28314), (-0.8129, -0.4073, -0.0774)),
]


@pytest.mark.parametrize(("angles", "hinge", "torques"), MAKERS)
def test_its_sizes_and_masses_are_the_makers(angles, hinge, torques):
    model, q = ArmModel(spec=SO100), np.array(angles)
    assert model.link_poses(q)[6, :3, 3] == pytest.approx(hinge, abs=2e-5)
    assert model.gravity(q)[1:4] == pytest.approx(torques, abs=2e-4)


@pytest.mark.parametrize("spec", MODELS.values(), ids=MODELS)
def test_every_model_has_what_the_shared_constants_say(spec):
    for shared in ("joints", "ids", "links", "jaw_closed", "poses", "folded", "folded_pairs"):
        assert getattr(spec, shared) == getattr(SO101, shared)
    links = {
        link.get("name") for link in ElementTree.fromstring(robot_urdf(spec=spec)).iter("link")
    }
    assert links == set(spec.links)
    assert joint_placements(spec)[0, :2, 3] == pytest.approx(spec.pan_axis, abs=1e-7)
    for name in spec.poses:
        q = spec.pose(name)
        axes = [ArmModel(spec=one).link_poses(q)[1:, :3, 2] for one in (spec, SO101)]
        assert axes[0] == pytest.approx(axes[1], abs=0.05)  # the SO-101's wrist has a twist of 2.8°
        assert Clearance(Scene(table_height=None), spec.folded_pairs, spec).collision(q) is None


def test_a_lekiwis_arm_keeps_clear_of_its_wheels():
    over_a_wheel, floor = np.array([-1.2, 0.1, 0.7, 1.2, 0.0, 0.0]), Scene(table_height=None)
    assert Clearance(floor).collision(over_a_wheel) is None
    assert Clearance(floor, spec=LEKIWI).collision(over_a_wheel).first == "base_link"


@pytest.mark.parametrize("typed", ["so100", "SO-100", " so_100 "])
def test_a_model_is_named_however_it_is_spelt(typed):
    assert spec_of(typed) is SO100
    with pytest.raises(ModelError, match="choose from so101, so100, lekiwi"):
        spec_of("koch")


@pytest.mark.parametrize("model", MODELS)
def test_a_profile_keeps_its_model(tmp_path, model):
    save_profile(tmp_path / "arm.yaml", stock_profile(model=model))
    assert load_profile(tmp_path / "arm.yaml").spec is MODELS[model]


def test_a_profile_of_another_arm_is_refused_and_one_without_a_model_is_doubted(caplog):
    with pytest.raises(ModelError, match="robot_model: so100"):
        stock_profile(model="so100").as_model("so101")
    fitted = replace(stock_profile(), source="fitted")
    assert fitted.as_model("lekiwi").spec is LEKIWI and not caplog.text
    assert fitted.as_model("so100").spec is SO100 and "SO-101's masses" in caplog.text
