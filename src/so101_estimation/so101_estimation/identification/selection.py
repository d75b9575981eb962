"""Choosing what to fit: each addition must win on motion that was held out."""

from dataclasses import dataclass, field
from itertools import product

import numpy as np
from scipy.ndimage import uniform_filter1d

from so101_description.robot import JOINT_COUNT, Mask, Vector
from so101_estimation.identification.refine import FitNoise, Solution, errors_at, refine
from so101_estimation.identification.samples import GRAVITY_ZEROS, Samples
from so101_estimation.identification.unknowns import PAYLOAD, ZEROS, Prior, acting_on, entries

WORTHWHILE = 0.98  # a richer model must bring the held-out error under this fraction
CLEAR = 0.95  # or this one for the kick, which can also mimic a flexible mount
DECISIVE = 0.9  # or this one for gravity's unknowns
# Gravity's unknowns readily absorb other faults of the model, and a wrong zero moves the tool.
SIGNIFICANT = 4.0  # standard deviations
LEAST_PAYLOAD = 0.02  # [kg] printed links differ by about this much
LEAST_ZERO = np.radians(1.0)
WIDEST_ZERO_SIGMA = np.radians(1.5)
# Acceleration registers to try: off, LeRobot's, and reported or plausible factory values.
RAMPS = (0, 254, 150, 100, 50, 25)
RAMP_WORTHWHILE = 0.95  # of a log's error
RAMP_WINDOW = 0.4  # [s] errors slower than this are not the ramp's

FRICTION_MODELS = {  # simplest first, with the unknowns that each leaves out
    "dry": ("load_friction", "stribeck", "stribeck_speed"),
    "dry + load": ("stribeck", "stribeck_speed"),
    "dry + load + Stribeck": (),
}
STRIBECK_SPEEDS, STRIBECK_SIZES = (0.008, 0.025, 0.08), (0.002, 0.005)  # [rad/s], [rad of gap]
SERVO_MODELS = ("plain", "kick and speed cap")
GEAR_MODELS = ("rigid", "play and compliance")
GEARS = ("play", "gear_compliance")
GRAVITY_MODELS = ("as in the URDF", "with payload or zeros")


@dataclass
class Search:
    """A solution on the training rows, and the steps that change which unknowns it has."""

    samples: Samples
    prior: Prior
    solution: Solution
    origin: list[int]  # for each of the samples' logs, the recording that it was cut from
    # By question, the held-out error [rad] of each answer, and the answer that was kept.
    scores: dict[str, dict[str, float]] = field(default_factory=dict)
    chosen: dict[str, str] = field(default_factory=dict)
    ramp_shown: list[bool] = field(default_factory=list)  # per log: on and off can be told apart
    # [rad] how well the data would fix each zero, whether or not a correction was kept.
    zero_sigma: Vector = field(default_factory=lambda: np.full(len(ZEROS), np.inf))

    def refit(self, x: Vector, free: Mask) -> Solution:
        x = np.where(free, np.clip(x, self.prior.lower, self.prior.upper), x)
        return refine(self.samples, self.prior, x, free, ~self.samples.held_out)

    def choose_ramps(self) -> None:
        """Find each log's ramp. It is a register in RAM, so it can differ from run to run."""
        samples, best = self.samples, self.solution
        given, timing = samples.ramps, np.zeros_like(best.free)
        timing[np.concatenate([entries(name) for name in ("damping", "dead_time")])] = True
        scores = {}
        for ramp in sorted({*RAMPS, *given}):
            samples.set_ramps([ramp] * len(given), samples.capped)
            # A ramp looks much like more lag, so the logs are also tried with that refitted.
            refitted = refine(
                samples, self.prior, best.x, timing, samples.block >= 0, tolerance=1.0
            )
            scores[ramp] = np.minimum(*(self._by_log(x) for x in (best.x, refitted.x)))
        ramps = []
        for index, ramp in enumerate(given):
            least = min(score[index] for score in scores.values())
            tenable = (
                one for one in (ramp, *RAMPS) if RAMP_WORTHWHILE * scores[one][index] <= least
            )
            ramps.append(next(tenable))
        self.ramp_shown = [
            max(scores[0][index], scores[254][index]) * RAMP_WORTHWHILE > scores[ramp][index]
            for index, ramp in enumerate(ramps)
        ]
        samples.set_ramps(ramps, samples.capped)
        if ramps != given:
            self.solution = self.refit(best.x, best.free)

    def choose_servo(self) -> None:
        """The plain equation, or the derivative kick and speed cap that real servos show."""
        solutions, scores, noise, kick = [], [], self._noise(), entries("kick")
        for kicking in (False, True):
            solution = self.solution
            self.samples.set_ramps(self.samples.ramps, capped=kicking)
            if solution.free[kick].any() != kicking:
                x, free = solution.x.copy(), solution.free.copy()
                x[kick], free[kick] = self.prior.mean[kick] * kicking, kicking
                solution = self.refit(x, free)
            solutions.append(solution)
            scores.append(self._held_out(solution.x, noise))
        self.solution = self._keep("servo", SERVO_MODELS, solutions, scores, CLEAR)
        self.samples.set_ramps(self.samples.ramps, capped=self.solution is solutions[1])

    def choose_gears(self) -> None:
        """One mass, or a rotor and a link with play and compliance between them."""
        rigid, noise = self.solution, self._noise()
        x, free = rigid.x.copy(), rigid.free.copy()
        gears = np.concatenate([entries(name) for name in GEARS])
        x[gears], free[gears] = self.prior.mean[gears], True
        x[entries("cogging")] = self.prior.mean[entries("cogging")]
        x[entries("felt_inertia")], free[entries("felt_inertia")] = 0.0, False
        solutions = [rigid, self.refit(x, free)]
        scores = [self._held_out(solution.x, noise) for solution in solutions]
        self.solution = self._keep("gears", GEAR_MODELS, solutions, scores, WORTHWHILE)

    def choose_friction(self) -> None:
        noise = self._noise()
        solutions = [self._friction_without(names, noise) for names in FRICTION_MODELS.values()]
        scores = [self._held_out(solution.x, noise) for solution in solutions]
        self.solution = self._keep(
            "friction", tuple(FRICTION_MODELS), solutions, scores, WORTHWHILE
        )

    def _friction_without(self, left_out: tuple[str, ...], noise: dict[int, FitNoise]) -> Solution:
        x, free, share = self.solution.x.copy(), self.solution.free.copy(), entries("load_friction")
        for name in FRICTION_MODELS["dry"]:
            free[entries(name)] = name not in left_out
        if np.array_equal(free, self.solution.free):
            return self.solution
        x[entries("stribeck")] = 0.0
        if "load_friction" in left_out:  # the same pull per gap, from the other terms
            for name in ("damping", "inertia", "friction"):
                x[entries(name)] /= 1.0 - x[share]
            x[share] = 0.0
        return self.refit(x, free) if left_out else self._with_stribeck(x, free, noise)

    def _with_stribeck(self, x: Vector, free: Mask, noise: dict[int, FitNoise]) -> Solution:
        """Sticking makes local minima, so each joint starts from the best point of a small grid.

        Joints that end far from the others' speed get a second try from there.
        """
        training = self.samples.scored & ~self.samples.held_out[:, None]
        friction, trials = entries("friction"), []
        for speed, size in product(STRIBECK_SPEEDS, STRIBECK_SIZES):
            trial = x.copy()
            trial[entries("stribeck")], trial[entries("stribeck_speed")] = size, np.log(speed)
            trial[friction] = np.maximum(x[friction] - size * speed / (speed + 0.1), 0.0)
            trials.append(trial)
        best = np.argmin([self._losses(trial, noise, training) for trial in trials], axis=0)
        for joint, index in enumerate(best):
            x[acting_on(joint)] = trials[index][acting_on(joint)]
        first, speeds = self.refit(x, free), entries("stribeck_speed")
        x, usual = first.x.copy(), np.median(first.x[speeds])
        if np.abs(x[speeds] - usual).max() < np.log(2.0):
            return first
        x[speeds] = usual
        both = [first, self.refit(x, free)]
        return min(both, key=lambda one: self._losses(one.x, noise, training).sum())

    def choose_gravity(self, allowed: Mask) -> None:
        """Add those of the `allowed` payload and zero corrections that the data clearly shows."""
        extras = np.array([PAYLOAD, *ZEROS])
        least = np.array([LEAST_PAYLOAD, *[LEAST_ZERO] * len(ZEROS)])
        noise, free = self._noise(), self.solution.free.copy()
        free[extras] = allowed
        bare, solution = self.solution, self.refit(self.solution.x, free)
        scores = [self._held_out(bare.x, noise)]
        self.zero_sigma = np.where(free[ZEROS], solution.sigma[ZEROS], np.inf)
        if DECISIVE * scores[0] <= self._held_out(solution.x, noise):
            return  # not even all of them together help enough
        self._load_at(solution.x)
        solution = self.refit(solution.x, free)
        while (open_ := solution.free[extras]).any():
            change, sigma = (solution.x - self.prior.mean)[extras], solution.sigma[extras]
            size = np.concatenate([change[:1], np.abs(change[1:])])  # no payload is negative
            evidence = size / np.maximum(SIGNIFICANT * sigma, least)
            evidence[(sigma > WIDEST_ZERO_SIGMA) & (extras != PAYLOAD)] = 0.0
            evidence[~open_] = np.inf
            if evidence.min() >= 1.0:
                scores.append(self._held_out(solution.x, noise))
                both = [bare, solution]
                self.solution = self._keep("gravity", GRAVITY_MODELS, both, scores, DECISIVE)
                break
            solution = self._without(solution, extras[evidence.argmin()], bare)
        self._load_at(self.solution.x)

    def _load_at(self, x: Vector) -> None:
        """Work the loads out afresh, as they are linear only near one payload and set of zeros."""
        zeros = self.samples.zero_correction.copy()
        zeros[list(GRAVITY_ZEROS)] = x[ZEROS]
        self.samples.set_loads(zeros, x[PAYLOAD])

    def _without(self, solution: Solution, dropped: int, bare: Solution) -> Solution:
        """Refit with one more unknown back at its prior; `bare` has none of gravity's."""
        x, free = solution.x.copy(), solution.free.copy()
        spread = solution.covariance[dropped]
        x += spread / spread[dropped] * (self.prior.mean[dropped] - x[dropped])
        x[dropped], free[dropped] = self.prior.mean[dropped], False
        return bare if np.array_equal(free, bare.free) else self.refit(x, free)

    def _keep(
        self,
        question: str,
        names: tuple[str, ...],
        solutions: list[Solution],
        scores: list[float],
        margin: float,
    ) -> Solution:
        """The first, and so simplest, answer that no other beats by the margin."""
        index = next(i for i, score in enumerate(scores) if margin * score <= min(scores))
        self.scores[question] = dict(zip(names, scores, strict=True))
        self.chosen[question] = names[index]
        return solutions[index]

    def _noise(self) -> dict[int, FitNoise]:
        errors = errors_at(self.samples, self.solution.x)
        return {joint: FitNoise.of(error, self.samples, joint) for joint, error in errors.items()}

    def _held_out(self, x: Vector, noise: dict[int, FitNoise]) -> float:
        """The typical error [rad] on the held-out rows, weighted and tamed as in the fit."""
        rows = self.samples.scored & self.samples.held_out[:, None]
        weight = sum(np.sum(one.size[rows[:, joint]] ** -2.0) for joint, one in noise.items())
        return float(np.sqrt(self._losses(x, noise, rows).sum() / max(weight, 1.0)))

    def _losses(self, x: Vector, noise: dict[int, FitNoise], rows: Mask) -> Vector:
        """Each joint's loss, summed over its column of `rows`."""
        losses = np.zeros(JOINT_COUNT)
        for joint, error in errors_at(self.samples, x).items():
            losses[joint] = noise[joint].losses(error)[rows[:, joint]].sum()
        return losses

    def _by_log(self, x: Vector) -> Vector:
        """Each log's RMS error without its slow part, which friction and contacts would rule.

        It is not tamed, as a ramp may show in only the fastest few seconds.
        """
        samples = self.samples
        width, squares = round(RAMP_WINDOW / samples.period), np.zeros(len(samples.clock))
        for joint, error in errors_at(samples, x).items():
            squares += (error - uniform_filter1d(error, width)) ** 2 * samples.scored[:, joint]
        whole = np.array(self.origin)[samples.log_index]  # a quiet piece alone shows no ramp
        return np.sqrt(np.bincount(whole, squares)[self.origin] / np.bincount(whole)[self.origin])
