"""The compiled search behind `solver.py`: damped least squares within joint limits.

The residual has up to four weighted 3-vectors: the error of each of the tool's axes and of its
position, which are the four columns of its pose. So one exact Jacobian serves a position, a
position with a direction, and a full pose.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from so101_description.model.chain import TOOL, fill_tool_jacobian, place_links
from so101_description.robot import GRIPPER, Matrix, Vector

MAX_STEP = 0.5  # [rad] per joint and iteration
ITERATIONS_PER_ATTEMPT = 60

_JOINTS = GRIPPER  # those before it place the tool
_FIRST_DAMPING = 0.1  # times the squared residual, which calms far and unreachable targets
_NULL_SPACE_DAMPING = 1e-7  # [m²/rad²] far below any direction in which the tool really moves
_SLIDE_STEPS = 16
_SETTLING_STEPS = 8  # to return to the target after the slide
_NEAR = 1.0  # [rad] a solution this near the preferred pose ends the search for a nearer one
_GUESS_LEVER = 0.04  # [m/rad] a guess that misses the target by this counts as a radian further

# Nothing below `search` allocates, and counting references would double its time.
_inner = njit(cache=True, error_model="numpy", _nrt=False)  # type: ignore[call-overload]


class _Problem(NamedTuple):
    placements: Matrix
    limits: Matrix
    wanted: Matrix
    weights: Vector
    tolerance: float
    frames: Matrix  # scratch, as are the rest
    jacobian: Matrix
    row: Vector
    normal: Matrix  # [JᵀJ | Jᵀe]
    trial_normal: Matrix
    system: Matrix
    trial: Vector


@_inner
def _copy(source: Vector, out: Vector) -> None:
    for j in range(_JOINTS):
        out[j] = source[j]


@_inner
def _distance(a: Vector, b: Vector) -> float:
    total = 0.0
    for j in range(_JOINTS):
        total += (a[j] - b[j]) ** 2
    return math.sqrt(total)


@_inner
def _linearise(problem: _Problem, q: Vector, normal: Matrix) -> float:
    """Write [JᵀJ | Jᵀe] at q into `normal` and return the squared residual eᵀe."""
    frames, jacobian, row = problem.frames, problem.jacobian, problem.row
    place_links(problem.placements, q, frames)
    fill_tool_jacobian(frames, jacobian)
    for i in range(_JOINTS):
        for j in range(_JOINTS + 1):
            normal[i, j] = 0.0
    cost = 0.0
    for column in range(4):
        weight = problem.weights[column]
        for axis in range(3 if weight else 0):
            a, b = (axis + 1) % 3, (axis + 2) % 3
            for j in range(_JOINTS):
                turning = jacobian[3 + a, j] * frames[TOOL, b, column]
                turning -= jacobian[3 + b, j] * frames[TOOL, a, column]
                row[j] = weight * (jacobian[axis, j] if column == 3 else turning)
            row[_JOINTS] = weight * (problem.wanted[axis, column] - frames[TOOL, axis, column])
            cost += row[_JOINTS] ** 2
            for i in range(_JOINTS):
                for j in range(_JOINTS + 1):
                    normal[i, j] += row[i] * row[j]
    return cost


@_inner
def _take_step(problem: _Problem, normal: Matrix, damping: float, q: Vector) -> None:
    """problem.trial = q + dq, where (JᵀJ + damping) dq = Jᵀe for the joints that stay in bounds.

    Joints that would pass a limit or MAX_STEP are pinned there, one at a time.
    """
    system, out, pinned = problem.system, problem.trial, 0
    for _ in range(_JOINTS + 1):
        for i in range(_JOINTS):
            free = not pinned >> i & 1
            for j in range(_JOINTS):
                system[i, j] = normal[i, j] if free else 0.0
            system[i, i] += damping if free else 1.0
            system[i, _JOINTS] = normal[i, _JOINTS] if free else out[i] - q[i]
        for pivot in range(_JOINTS):  # Gauss-Jordan; a positive definite matrix needs no search
            inverse = 1.0 / system[pivot, pivot]
            for i in range(_JOINTS):
                factor = 0.0 if i == pivot else system[i, pivot] * inverse
                for j in range(pivot + 1, _JOINTS + 1):
                    system[i, j] -= factor * system[pivot, j]
        worst, hardest = -1, -math.inf
        for i in range(_JOINTS):
            if not pinned >> i & 1:
                step = system[i, _JOINTS] / system[i, i]
                clamped = q[i] + min(max(step, -MAX_STEP), MAX_STEP)
                out[i] = min(max(clamped, problem.limits[0, i]), problem.limits[1, i])
                push = normal[i, _JOINTS] * math.copysign(1.0, step)
                if out[i] != q[i] + step and push > hardest:
                    worst, hardest = i, push
        if worst < 0:
            return
        pinned |= 1 << worst


@_inner
def _descend(problem: _Problem, q: Vector, trace: Vector) -> int:
    """Move q towards the target (Levenberg-Marquardt); return the iterations written to `trace`."""
    normal, trial_normal = problem.normal, problem.trial_normal
    cost, caution = _linearise(problem, q, normal), _FIRST_DAMPING
    for iteration in range(len(trace)):
        _take_step(problem, normal, caution * cost + 1e-12, q)
        trial_cost = _linearise(problem, problem.trial, trial_normal)
        stuck = abs(cost - trial_cost) < 1e-6 * cost
        if trial_cost < cost:
            cost, caution = trial_cost, 0.5 * caution
            normal, trial_normal = trial_normal, normal
            _copy(problem.trial, q)
        else:
            caution *= 8.0
        trace[iteration] = math.sqrt(cost)
        if stuck or trace[iteration] < 0.01 * problem.tolerance:
            return iteration + 1
    return len(trace)


@_inner
def _slide(problem: _Problem, q: Vector, preferred: Vector, trace: Vector) -> int:
    """Move a solution along the null space towards `preferred`, and settle on the target again."""
    normal, gain, last_step = problem.normal, 0.7, math.inf
    used = 0
    while used < _SLIDE_STEPS and last_step > 0.005:
        trace[used] = math.sqrt(_linearise(problem, q, normal))
        used += 1
        for j in range(_JOINTS):
            normal[j, _JOINTS] += gain * _NULL_SPACE_DAMPING * (preferred[j] - q[j])
        _take_step(problem, normal, _NULL_SPACE_DAMPING, q)
        step = _distance(problem.trial, q)
        if 0.9 * last_step < step < MAX_STEP:  # not settling: the null space curves too sharply
            gain *= 0.6
        last_step = step
        _copy(problem.trial, q)
    return used + _descend(problem, q, trace[used : used + _SETTLING_STEPS])


@njit(cache=True)
def search(
    placements: Matrix,
    limits: Matrix,
    wanted: Matrix,
    weights: Vector,
    tolerance: float,
    starts: Matrix,
    preferred: Vector,
    slide: bool,
    best: Vector,
    least: float,
    trace: Vector,
) -> tuple[int, float]:
    """Try `starts` in turn, for at most len(trace) iterations; return those used and the residual.

    `best` ends as a solution: the one nearer to `preferred`, if the first two starts give two.
    Without any, it ends as the closest pose, if that beats the weighted residual `least`.
    """
    frames, matrices, vectors = np.zeros((TOOL + 1, 4, 4)), np.zeros((4, 6, 6)), np.zeros((4, 6))
    for axis in range(4):
        frames[0, axis, axis] = 1.0
    problem = _Problem(
        placements, limits, wanted, weights, tolerance,
        frames, matrices[0], vectors[0], matrices[1], matrices[2], matrices[3], vectors[1],
    )  # fmt: skip
    q, slid = vectors[2], vectors[3]
    used, nearest = 0, math.inf
    for attempt in range(len(starts)):
        if used == len(trace) or nearest < (_NEAR if attempt < 2 else math.inf):
            break
        for j in range(_JOINTS):
            q[j] = min(max(starts[attempt, j], limits[0, j]), limits[1, j])
        used += _descend(problem, q, trace[used : used + ITERATIONS_PER_ATTEMPT])
        residual = trace[used - 1]
        if residual <= tolerance:
            if slide and used + _SLIDE_STEPS + _SETTLING_STEPS <= len(trace):
                _copy(q, slid)
                used += _slide(problem, slid, preferred, trace[used:])
                settled = trace[used - 1] <= max(residual, 0.01 * tolerance)
                if settled and _distance(slid, preferred) < _distance(q, preferred):
                    _copy(slid, q)
            if _distance(q, preferred) < nearest:
                nearest, least = _distance(q, preferred), residual
                _copy(q, best)
        elif residual < least:
            least = residual
            _copy(q, best)
    return used, least


@njit(cache=True)
def guess(
    table: NDArray[np.float32], wanted: Matrix, weights: Vector, preferred: Vector, out: Vector
) -> None:
    """out = the column of `table` that is best both for the target and for nearness.

    Its rows are four joints, the approach direction and the position; roll hardly moves those.
    """
    scores = np.zeros(table.shape[1], np.float32)
    for row in range(10):
        column, axis = 2 + (row - 4) // 3, (row - 4) % 3
        value = np.float32(preferred[row] if row < 4 else wanted[axis, column])
        weight = np.float32(1.0 if row < 4 else weights[column] / _GUESS_LEVER)
        for i in range(len(scores) if weight else 0):
            miss = weight * (table[row, i] - value)
            scores[i] += miss * miss
    best, lowest = 0, scores[0]
    for i in range(len(scores)):
        if scores[i] < lowest:
            best, lowest = i, scores[i]
    for j in range(4):
        out[j] = table[j, best]
    out[4] = preferred[4]
