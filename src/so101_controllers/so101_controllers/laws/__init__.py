"""Control laws. Each is one file here and one line in `LAWS`."""

import importlib
from collections.abc import Collection
from dataclasses import fields
from typing import TYPE_CHECKING

from so101_description.errors import So101Error
from so101_description.servo.profile import Profile
from so101_description.servo.profile_sections import gains_in

if TYPE_CHECKING:
    from so101_controllers.laws.base import Law

GAINS_SECTION = "gains"  # of a profile: by law, the gains that replace its defaults

# Name to "module:Class". A law is imported only when it is chosen.
LAWS = {
    "direct": "direct:Direct",
    "lead": "lead:Lead",
    "pi": "pi:Pi",
    "pi_fitted": "pi:FittedPi",
    "pid": "pid:Pid",
    "pd": "pd:Pd",
    "computed_torque": "computed_torque:ComputedTorque",
    "lqr": "lqr:Lqr",
    "mppi": "mppi.law:Mppi",
    "mimic": "mimic.law:Mimic",
    "impedance": "touch.impedance:Impedance",
    "joint_impedance": "touch.impedance:JointImpedance",
    "admittance": "touch.admittance:Admittance",
    "hybrid": "touch.hybrid:Hybrid",
    "guide": "touch.guide:Guide",
    "pen": "touch.pen:Pen",
}


def law_class(name: str) -> type["Law"]:
    """The law called `name`."""
    if name not in LAWS:
        raise So101Error(f"there is no controller {name!r}; choose one of {', '.join(LAWS)}")
    module, attribute = LAWS[name].split(":")
    return getattr(importlib.import_module(f"{__name__}.{module}"), attribute)


def check_like(like: object, laws: Collection[str]) -> None:
    """Refuse an arm to be like that none of `laws` would use."""
    if like and "mimic" not in laws:
        raise So101Error("only the controller `mimic` moves like another arm; choose that too")


def tuned_gains(profile: Profile, name: str) -> dict[str, float]:
    """The gains that a profile holds for the law `name`."""
    gains = [entry.name for entry in fields(law_class(name).gains)]
    return gains_in(profile.sections, LAWS, name, gains)
