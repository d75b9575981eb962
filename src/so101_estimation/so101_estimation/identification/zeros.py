"""Joint zeros and the tool point, by least squares from points that the tool has touched.

Each touch says that  base_from_tool(q + zeros) @ tool_point  is a point in the base frame. Any of
that point's coordinates may be unmeasured; touches with the same label share the unknown ones.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from so101_description.errors import So101Error
from so101_description.robot import ARM, JOINT_COUNT, JOINT_NAMES, Mask, Matrix, Vector
from so101_description.servo.profile import Profile

SECTION = "tool_point"
PAN, LIFT, WRIST_FLEX = 0, 1, 3
ZEROS, TOOL, POINTS = slice(0, 4), slice(4, 7), slice(7, None)  # the unknowns, in order
MIN_TOUCHES = 5
MAX_TOUCHES = 2000
MIN_SPARE_EQUATIONS = 4  # beyond the unknowns, so that a wrong point can show
# How far the unknowns may plausibly lie from where they start: zeros, tool point, touched points.
ZERO_SPREAD, TOOL_SPREAD, POINT_SPREAD = np.radians(5.0), 0.05, 10.0
# An unknown that the data leaves less certain than this keeps its old value.
MAX_ZERO_SIGMA, MAX_TOOL_SIGMA = np.radians(1.5), 0.005
MIN_NOISE = 0.0005  # [m] about one tick at the tool
WARN_TOOL_ERROR = 0.002  # [m] expected, at poses that were not touched
MAX_MISS = 0.01  # [m] of any one touch
MAX_ZERO = np.radians(25.0)
VARY = "vary the reach, the gripper's tilt and wrist_roll by 45° or more"


class ZeroError(So101Error):
    """Touches from which no calibration follows."""


@dataclass(frozen=True)
class Touches:
    """The poses in which the tool touched something, and what is known of each point."""

    joints: Matrix  # (n, 6) [rad] the calibration's angles, without zero corrections
    points: Matrix  # (n, 3) [m] in the base frame; NaN for a coordinate that was not measured
    labels: Sequence[str] | None = None  # which point each touch is of; None: all of the same
    places: Sequence[str] | None = None  # where each touch is written, for messages


@dataclass(frozen=True)
class ZeroFit:
    zero_correction: Vector  # [rad] the profile's own where not `fitted`
    fitted: Mask
    zero_sigma: Vector  # [rad] one standard deviation; NaN where not fitted
    tool_point: Vector  # [m] in the tool frame
    tool_fitted: bool
    miss: Vector  # [m] of each touch, after the fit
    miss_before: Vector  # [m] with the profile as it was
    notes: list[str]  # what touches of this kind can never show
    warnings: list[str]  # what better touches would

    def applied_to(self, profile: Profile) -> Profile:
        sources = np.where(self.fitted, "geometry", profile.zero_source).tolist()
        old_sigma = profile.uncertainty.get("zero_correction", self.zero_sigma)
        sigma = np.where(self.fitted, self.zero_sigma, old_sigma)
        profile = replace(
            profile,
            zero_correction=self.zero_correction,
            zero_source=tuple(sources),
            uncertainty={**profile.uncertainty, "zero_correction": sigma},
        )
        if not self.tool_fitted:
            return profile
        return profile.with_section(SECTION, {"position": self.tool_point.round(6).tolist()})


def tool_point(profile: Profile) -> Vector:
    """The calibrated tip [m] in the tool frame; that frame's origin if there is none."""
    try:
        point = np.array(profile.sections.get(SECTION, {"position": [0] * 3})["position"], float)
        if point.shape == (3,) and np.linalg.norm(point) < 0.5:
            return point
    except (KeyError, TypeError, ValueError):
        pass
    raise ZeroError(f"the profile's `{SECTION}` is not `position: [x, y, z]` in metres; delete it")


def fit_zeros(touches: Touches, profile: Profile) -> ZeroFit:
    """Fit the zeros and the tool point that the touches determine, and keep the profile's others.

    Raises:
        ZeroError: the touches are too few, determine nothing, or contradict each other.
    """
    problem = _Problem(touches, profile)
    count, spare = len(touches.joints), touches.points.size - len(problem.start)
    if count < MIN_TOUCHES or spare < MIN_SPARE_EQUATIONS:
        raise ZeroError(
            f"too few poses: {count}, for {len(problem.start)} unknowns; "
            f"give at least {MIN_TOUCHES}, better 20, and touch each unmeasured point several times"
        )
    if count > MAX_TOUCHES:
        raise ZeroError(f"{count:,} poses are over the limit of {MAX_TOUCHES:,}; give fewer")

    notes = ["The wrist_roll zero cannot be told from the tool point, so it is not fitted."]
    possible = np.ones(len(problem.start), np.bool_)
    if np.isnan(touches.points[:, :2]).all():
        possible[PAN] = False
        notes.append(
            "The shoulder_pan zero cannot be told from repeated touches of an unmeasured point, "
            "so it is not fitted; measure the point's x and y."
        )
    # A first fit, held back by what is plausible, shows which unknowns the data determines.
    values = problem.solve(possible, pull=MIN_NOISE / problem.spread)
    noise = max(float(np.linalg.norm(problem.errors(values)) / np.sqrt(spare)), MIN_NOISE)
    _check_misses(problem.miss(values), touches)
    covariance = problem.covariance(values, possible, noise)
    sigma = np.sqrt(np.diag(covariance))
    free = possible.copy()
    free[ZEROS] &= sigma[ZEROS] <= MAX_ZERO_SIGMA
    # If wrist_roll never turns, the tool point takes up the wrist_flex zero as well.
    rivals = possible.copy()
    rivals[WRIST_FLEX] = free[WRIST_FLEX]
    tool_variance = np.diag(problem.covariance(values, rivals, noise))[TOOL]
    free[TOOL] = tool_variance.max() <= MAX_TOOL_SIGMA**2
    if not free[: TOOL.stop].any():
        raise ZeroError(f"the poses are too alike to show any zero or the tool point; {VARY}")
    values = problem.solve(free, pull=np.zeros(len(free)))
    if np.abs(values[ZEROS]).max() > MAX_ZERO:
        joint = int(np.argmax(np.abs(values[ZEROS])))
        raise ZeroError(
            f"the {JOINT_NAMES[joint]} zero comes out at {np.degrees(values[joint]):.0f}°, more "
            "than a calibration is ever off; check the points' axes (x forward, y left, z up) "
            "and the calibration file"
        )

    missed = possible & ~free
    if missed[LIFT] and np.isnan(touches.points).all() and len(set(touches.labels or [])) <= 1:
        missed[LIFT] = False
        notes.append(
            "The shoulder_lift zero only moves a single unmeasured point, so it is not fitted; "
            "give the point's z, which is -0.0024 on the table."
        )
    fitted = np.append(free[ZEROS], [False, False])
    before = problem.solve(np.arange(len(free)) >= POINTS.start, pull=np.zeros(len(free)))
    return ZeroFit(
        zero_correction=problem.zeros(values),
        fitted=fitted,
        zero_sigma=np.where(fitted, sigma[:JOINT_COUNT], np.nan),
        tool_point=values[TOOL],
        tool_fitted=bool(free[TOOL].all()),
        miss=problem.miss(values),
        miss_before=problem.miss(before),
        notes=notes,
        warnings=_warnings(missed, problem.expected_error(values, covariance, free)),
    )


class _Problem:
    def __init__(self, touches: Touches, profile: Profile) -> None:
        from so101_description.model.dynamics import ArmModel  # those who only read need no Numba

        self._model = ArmModel(spec=profile.spec)
        self._touches, self._old_zeros = touches, profile.zero_correction
        self._unmeasured = np.isnan(touches.points)
        labels = touches.labels or [""] * len(touches.joints)
        slots: dict[tuple[str, int], int] = {}
        self._slot = [  # for each unmeasured coordinate, its place among the unknowns
            slots.setdefault((labels[row], axis), POINTS.start + len(slots))
            for row, axis in np.argwhere(self._unmeasured)
        ]
        self.start = np.concatenate([self._old_zeros[ZEROS], tool_point(profile), [0] * len(slots)])
        self.spread = np.array([ZERO_SPREAD] * 4 + [TOOL_SPREAD] * 3 + [POINT_SPREAD] * len(slots))

    def zeros(self, values: Vector) -> Vector:
        return np.concatenate([values[ZEROS], self._old_zeros[ZEROS.stop :]])

    def errors(self, values: Vector) -> Matrix:
        points = self._touches.points.copy()
        points[self._unmeasured] = values[self._slot]
        poses = np.array(
            [self._model.tool_pose(q) for q in self._touches.joints + self.zeros(values)]
        )
        return poses[:, :3, :3] @ values[TOOL] + poses[:, :3, 3] - points

    def miss(self, values: Vector) -> Vector:
        return np.linalg.norm(self.errors(values), axis=1)

    def jacobian(self, values: Vector) -> Matrix:
        result = np.zeros((self._unmeasured.size, len(values)))
        result[:, : TOOL.stop] = self._tip_jacobian(values, self._touches.joints)
        result[np.flatnonzero(self._unmeasured), self._slot] = -1.0
        return result

    def solve(self, free: Mask, pull: Vector) -> Vector:
        """Least squares over the `free` unknowns, each drawn to its start with a weight `pull`."""
        from scipy.optimize import least_squares  # slow to import, and most callers only read

        def full(step: Vector) -> Vector:
            values = self.start.copy()
            values[free] += step
            return values

        if not free.any():
            return self.start
        fit = least_squares(
            lambda step: np.append(self.errors(full(step)), pull[free] * step),
            np.zeros(free.sum()),
            lambda step: np.vstack([self.jacobian(full(step))[:, free], np.diag(pull[free])]),
            method="lm",
        )
        return full(fit.x)

    def covariance(self, values: Vector, free: Mask, noise: float) -> Matrix:
        jacobian = self.jacobian(values) * free / noise
        return np.linalg.inv(jacobian.T @ jacobian + np.diag(self.spread**-2.0))

    def expected_error(self, values: Vector, covariance: Matrix, free: Mask) -> float:
        """[m] root mean square at the tip over the joints' ranges, from the fitted unknowns."""
        lower, upper = self._model.limits
        poses = np.random.default_rng(0).uniform(lower, upper, (100, JOINT_COUNT))
        jacobian = self._tip_jacobian(values, poses) * free[: TOOL.stop]
        own = covariance[: TOOL.stop, : TOOL.stop]
        return float(np.sqrt(np.sum(jacobian @ own * jacobian) / len(poses)))

    def _tip_jacobian(self, values: Vector, joints: Matrix) -> Matrix:
        blocks = []
        for q in joints + self.zeros(values):
            rotation, jacobian = self._model.tool_pose(q)[:3, :3], self._model.tool_jacobian(q)
            linear = jacobian[:3, ARM] + np.cross(jacobian[3:, ARM].T, rotation @ values[TOOL]).T
            blocks.append(np.hstack([linear[:, ZEROS], rotation]))
        return np.vstack(blocks)


def _check_misses(miss: Vector, touches: Touches) -> None:
    worst, typical = int(np.argmax(miss)), float(np.median(miss))
    if miss[worst] <= MAX_MISS:
        return
    if miss[worst] > 4 * typical:
        place = touches.places[worst] if touches.places else f"touch {worst + 1}"
        raise ZeroError(
            f"{place} misses its point by {1000 * miss[worst]:.0f} mm, and the others by "
            f"{1000 * typical:.1f} mm; correct or delete that row"
        )
    raise ZeroError(
        f"no zeros explain these touches: they miss their points by {1000 * typical:.0f} mm; "
        "check the points' axes (x forward, y left, z up), and that each has its own label"
    )


def _warnings(missed: Mask, expected_error: float) -> list[str]:
    unknowns = [f"the {JOINT_NAMES[joint]} zero" for joint in np.flatnonzero(missed[ZEROS])]
    unknowns += ["the tool point"] * bool(missed[TOOL].any())
    if unknowns:
        return [f"the poses are too alike to show {', '.join(unknowns)} (left as before); {VARY}"]
    if expected_error > WARN_TOOL_ERROR:
        return [
            f"the poses are too alike or too few: elsewhere, expect the tool to be off by "
            f"{1000 * expected_error:.1f} mm; add more, and {VARY}"
        ]
    return []
