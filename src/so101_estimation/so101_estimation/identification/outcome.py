"""A solution as a profile: values, uncertainties, and what the data did not show."""

from dataclasses import replace

import numpy as np

from so101_description.robot import JOINT_COUNT, JOINT_NAMES, Vector
from so101_description.servo.profile import PARAMETER_NAMES, JointParameters, Profile
from so101_description.servo.profile_file import RANGES
from so101_estimation.identification.refine import Solution
from so101_estimation.identification.samples import GRAVITY_ZEROS
from so101_estimation.identification.selection import WIDEST_ZERO_SIGMA, Search
from so101_estimation.identification.unknowns import (
    LOGARITHMS,
    PAYLOAD,
    RATIOS,
    SIZE,
    ZEROS,
    Prior,
    acting_on,
    entries,
    to_variants,
)

EXCITED = 0.5  # a joint's own data must shrink the spread between arms to this fraction


def profile_from(search: Search, stock: Profile) -> tuple[Profile, str]:
    """The fitted profile, and a sentence on what set its scale."""
    solution, prior = search.solution, search.prior
    x, free = solution.x, solution.free
    rows = np.array([x[acting_on(joint)] for joint in range(JOINT_COUNT)])
    values = dict(zip(PARAMETER_NAMES, to_variants(rows).parameters.T, strict=True))
    # Bounds round off, and those on ratios do not bound their products.
    values = {name: np.clip(value, *RANGES[name][:2]) for name, value in values.items()}
    unseen = _own_sigma(solution, prior) > EXCITED * prior.spread
    absent = ~np.isin(np.arange(JOINT_COUNT), search.samples.joints)

    # Nothing is known more finely than the steps over which its effect was measured.
    uncertainty, not_excited = dict(stock.uncertainty), {}
    for name in PARAMETER_NAMES:
        where = entries(name)
        unit = values[name] if name in LOGARITHMS else values["stiffness"] if name in RATIOS else 1
        if free[where].any():
            uncertainty[name] = unit * np.hypot(solution.sigma, 0.5 * prior.step)[where]
            not_excited[name] = unseen[where] | absent

    tilting, fitted = list(GRAVITY_ZEROS), free[ZEROS]
    zero, source = stock.zero_correction.copy(), np.array(stock.zero_source, dtype=object)
    zero[tilting] = x[ZEROS]
    source[tilting] = np.where(fitted, "gravity", source[tilting])
    sigma = uncertainty.get("zero_correction", np.full(JOINT_COUNT, np.nan)).copy()
    sigma[tilting] = np.where(fitted, solution.sigma[ZEROS], sigma[tilting])
    uncertainty["zero_correction"] = sigma
    not_excited["zero_correction"] = source == "none"
    not_excited["zero_correction"][tilting] &= search.zero_sigma > WIDEST_ZERO_SIGMA

    weighed = [JOINT_NAMES[j] for j in range(JOINT_COUNT) if not not_excited["stiffness"][j]]
    others = "; the other joints take after these" if len(weighed) < JOINT_COUNT else ""
    scale = (
        f"the URDF's masses, as felt by {', '.join(weighed)}{others}"
        if weighed
        else "the stock stiffness, as the data shows no load; only ratios to it are measured"
    )
    profile = replace(
        stock,
        joints=JointParameters(**values),
        source="fitted",
        payload=float(max(x[PAYLOAD], 0.0)),
        zero_correction=zero,
        zero_source=tuple(source),
        uncertainty=uncertainty,
        not_excited=not_excited,
    )
    return profile, scale


def _own_sigma(solution: Solution, prior: Prior) -> Vector:
    """Standard deviations if the joints were not taken to be alike."""
    sigma, free = np.zeros(SIZE), solution.free
    precision = solution.information[np.ix_(free, free)] + np.diag(prior.spread[free] ** -2.0)
    sigma[free] = np.sqrt(np.linalg.inv(precision).diagonal())
    return sigma
