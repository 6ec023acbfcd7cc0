"""The penalty `|w|_1 + ridge * w.w / 2`, by proximal Newton steps on a working set of features.

After a few steps, one matrix product checks the optimality of every feature for all classes.
"""

from __future__ import annotations

import numpy as np

from scibflow.coralysis.kernels.logistic.classifier import with_constant
from scibflow.core.kernels.compiled import Floats, Ints, kernel, subroutine

# Features whose derivative is this near the L1 slope are likely to be needed next.
PROMISING = 0.75
FEWEST_NEWCOMERS = 40
STEPS_PER_CHECK = 5
MOST_CHECKS, MOST_SWEEPS, MOST_CONJUGATE_STEPS = 100, 20, 30
# The Hessian is estimated from about this many samples per feature, a cache-sized panel at a time.
SAMPLES_PER_FEATURE, PANEL = 8, 512
# Rows are padded with zeros to whole vectors, so that no loop has a scalar tail.
LANES = 32


class ElasticNetProblem:
    def __init__(self, samples: Floats, cost: float, ridge: float) -> None:
        self.by_sample = with_constant(samples)
        self.by_feature = np.ascontiguousarray(self.by_sample.T)
        self.cost, self.ridge = np.float32(cost), np.float32(ridge)

    def solver(self, n_classes: int) -> ElasticNetSolver:
        return ElasticNetSolver(self, n_classes)

    def margins(self, weights: Floats) -> Floats:
        return _margins(self.by_feature, weights)

    def coefficients(self, weights: Floats) -> Floats:
        return weights


class ElasticNetSolver:
    def __init__(self, problem: ElasticNetProblem, n_classes: int) -> None:
        self._problem = problem
        self._weights = np.zeros((n_classes, len(problem.by_feature)), np.float32)
        self._gradient = np.zeros_like(self._weights)
        self._gradient[:, -1] = np.inf  # a first fit starts from the intercept alone

    def solve(self, rows: Ints, labels: Ints, classes: Ints) -> Floats:
        problem, state = self._problem, (self._weights, self._gradient)
        samples, pending = problem.by_sample[rows], classes
        # Each feature's values in these rows, gathered when some model first needs them.
        design = np.empty((len(problem.by_feature), -(-len(rows) // LANES) * LANES), np.float32)
        slots = np.full(len(design), -1)
        for _ in range(MOST_CHECKS):
            slopes = _improve(
                problem.by_feature, rows, design, slots, labels, pending, *state,
                problem.cost, problem.ridge,
            )  # fmt: skip
            latest = slopes[:, : len(rows)] @ samples
            pending = _not_yet_optimal(pending, latest, *state, problem.ridge)
            if not len(pending):
                break
        return self._weights[classes]


@kernel
def _margins(by_feature: Floats, weights: Floats) -> Floats:
    margins = np.zeros((len(weights), by_feature.shape[1]), np.float32)
    features = np.arange(len(by_feature))
    for model in range(len(weights)):
        _add_combination(by_feature, features, weights[model], margins[model])
    return margins


@kernel
def _not_yet_optimal(
    classes: Ints, latest: Floats, weights: Floats, gradient: Floats, ridge: np.float32
) -> Ints:
    """Keep the latest gradients of the loss, and list the classes that miss the tolerance."""
    pending, count = np.empty_like(classes), 0
    # The slack keeps this check and the solver's from disagreeing by rounding.
    allowed = np.float32(1.1 * _tolerance(ridge))
    for place, model in enumerate(classes):
        misses = 0
        for feature in range(weights.shape[1]):
            gradient[model, feature], weight = latest[place, feature], weights[model, feature]
            if _miss(latest[place, feature] + ridge * weight, weight) > allowed:
                misses += 1
        if misses:
            pending[count] = model
            count += 1
    return pending[:count]


@kernel
def _improve(
    by_feature: Floats,
    rows: Ints,
    design: Floats,
    slots: Ints,
    labels: Ints,
    classes: Ints,
    weights: Floats,
    gradient: Floats,
    cost: np.float32,
    ridge: np.float32,
) -> Floats:
    """Improve `weights`, and return each class's derivative of the loss by each row's margin."""
    slopes = np.zeros((len(classes), design.shape[1]), np.float32)
    signs, filled = np.empty(len(rows), np.float32), 0
    for slot in slots:
        if slot >= 0:
            filled += 1
    for place, model in enumerate(classes):
        features = _working_set(weights[model], gradient[model])
        used, current = np.empty_like(features), np.empty(len(features), np.float32)
        for index, feature in enumerate(features):
            if slots[feature] < 0:
                for sample in range(len(rows)):
                    design[filled, sample] = by_feature[feature, np.uint64(rows[sample])]
                design[filled, len(rows) :] = 0
                slots[feature] = filled
                filled += 1
            used[index], current[index] = slots[feature], weights[model, feature]
        for sample in range(len(rows)):
            signs[sample] = 1 if labels[sample] == model else -1
        _proximal_newton(design, used, signs, current, slopes[place], cost, ridge)
        for index, feature in enumerate(features):
            weights[model, feature] = current[index]
    return slopes


@subroutine
def _tolerance(ridge: np.float32) -> float:
    """Return the miss to allow; the less ridge, the more a given miss costs in the objective."""
    return 0.03 + 0.07 * min(float(ridge), 1.0)


@subroutine
def _miss(derivative: np.float32, weight: np.float32) -> np.float32:
    """Return how far the smooth part's derivative is from cancelling the L1 term's."""
    slope = np.float32(weight > 0) - np.float32(weight < 0)
    return abs(derivative + slope) - np.float32(weight == 0)


@subroutine
def _working_set(weights: Floats, gradient: Floats) -> Ints:
    """List the features in use, and the steepest of the others."""
    features, used = np.empty(len(weights), np.int64), 0
    for feature in range(len(weights)):
        features[used] = feature
        used += weights[feature] != 0
    room = max(FEWEST_NEWCOMERS, used // 3)
    steepest, steepness = features[used:], np.zeros(room, np.float32)
    found, bar = 0, np.float32(PROMISING)
    for feature in range(len(weights)):
        if abs(gradient[feature]) > bar and weights[feature] == 0:
            found = min(found + 1, room)
            place = found - 1
            while place > 0 and steepness[place - 1] < abs(gradient[feature]):
                steepest[place], steepness[place] = steepest[place - 1], steepness[place - 1]
                place -= 1
            steepest[place], steepness[place] = feature, abs(gradient[feature])
            bar = max(bar, steepness[-1])
    return features[: used + found]


@subroutine
def _proximal_newton(
    design: Floats,
    used: Ints,
    signs: Floats,
    weights: Floats,
    slopes: Floats,
    cost: np.float32,
    ridge: np.float32,
) -> None:
    """Take a few steps in `weights`, whose features are the rows `used` of `design`."""
    margins, change = np.zeros(len(slopes), np.float32), np.empty(len(slopes), np.float32)
    _add_combination(design, used, weights, margins)
    objective = _objective(margins, signs, weights, slopes, cost, ridge)
    derivatives = _derivatives(design, used, weights, slopes, ridge)
    free, free_rows, count = np.empty_like(used), np.empty_like(used), 0
    for index, row in enumerate(used):
        free[count], free_rows[count] = index, row
        count += weights[index] != 0 or abs(derivatives[index]) > PROMISING
    free, free_rows, start = free[:count], free_rows[:count], np.empty(count, np.float32)
    hessian = np.empty((0, 0), np.float32)

    for taken in range(STEPS_PER_CHECK):
        for index in range(count):
            start[index] = weights[free[index]]
        derivatives, worst = _derivatives(design, free_rows, start, slopes, ridge), 0.0
        for index in range(count):
            worst = max(worst, float(_miss(derivatives[index], start[index])))
        if worst <= _tolerance(ridge):
            return
        if not taken:  # the Hessian is most of the cost, and serves well enough for a few steps
            hessian = _hessian(design, free_rows, slopes, cost, ridge)
        step = _quadratic_lasso(hessian, derivatives, start, worst / 10)
        change[:] = 0
        _add_combination(design, free_rows, step, change)

        # Take the whole step, then go back by halves until the objective has fallen.
        length = move = np.float32(1)
        while True:
            for sample in range(len(margins)):
                margins[sample] += move * change[sample]
            for index in range(count):
                weights[free[index]] = start[index] + length * step[index]
            reached = _objective(margins, signs, weights, slopes, cost, ridge)
            if reached <= objective * (1 + 1e-6) or length < 1e-6:
                break
            length *= np.float32(0.5)
            move = -length
        objective = reached


@subroutine
def _derivatives(
    design: Floats, rows: Ints, weights: Floats, slopes: Floats, ridge: np.float32
) -> Floats:
    derivatives = np.empty_like(weights)
    for index, row in enumerate(rows):
        total = ridge * weights[index]
        for sample in range(len(slopes)):
            total += design[row, sample] * slopes[sample]
        derivatives[index] = total
    return derivatives


@subroutine
def _add_combination(matrix: Floats, rows: Ints, weights: Floats, total: Floats) -> None:
    """Add `weights @ matrix[rows]`, four rows at a time, passing over those of no weight."""
    a = b = c = waiting = 0
    for d in range(len(rows)):
        if weights[d] != 0:
            if waiting == 3:
                p, q, r, s = weights[a], weights[b], weights[c], weights[d]
                w, x, y, z = matrix[rows[a]], matrix[rows[b]], matrix[rows[c]], matrix[rows[d]]
                for j in range(len(total)):
                    total[j] += p * w[j] + q * x[j] + r * y[j] + s * z[j]
            a, b, c, waiting = b, c, d, (waiting + 1) % 4
    for left in (c, b, a):
        if waiting > 0:
            weight, values = weights[left], matrix[rows[left]]
            for j in range(len(total)):
                total[j] += weight * values[j]
        waiting -= 1


@subroutine
def _objective(
    margins: Floats,
    signs: Floats,
    weights: Floats,
    slopes: Floats,
    cost: np.float32,
    ridge: np.float32,
) -> float:
    """Return the objective, and leave the loss's derivative by each margin in `slopes`."""
    loss, product, one = 0.0, 1.0, np.float32(1)
    for sample, sign in enumerate(signs):
        agreement = margins[sample] * sign
        odds = np.exp(-abs(agreement))
        slopes[sample] = -cost * sign * (odds if agreement > 0 else one) / (one + odds)
        loss -= min(agreement, 0)
        # One logarithm serves hundreds of samples: no factor is above 2.
        product *= 1 + np.float64(odds)
        if sample % 512 == 511:
            loss, product = loss + np.log(product), 1.0
    penalty = 0.0
    for weight in weights:
        penalty += abs(weight) + ridge * weight * weight / 2
    return cost * (loss + np.log(product)) + penalty


@subroutine
def _hessian(
    design: Floats, rows: Ints, slopes: Floats, cost: np.float32, ridge: np.float32
) -> Floats:
    """Let one sample stand for several flat ones: that changes the steps, but not the optimum."""
    roots, total = np.empty_like(slopes), np.float32(1e-20)
    for sample in range(len(slopes)):
        slope = abs(slopes[sample])
        roots[sample] = max(slope * (cost - slope) / cost, np.float32(0))
        total += roots[sample]
    kept, count, owed = np.empty(len(slopes), np.uint32), 0, np.float32(0)
    share = total / np.float32(SAMPLES_PER_FEATURE * len(rows) + 100)
    for sample in range(len(slopes)):
        curvature = roots[sample]
        owed += min(curvature, share)
        kept[count], roots[count] = sample, np.sqrt(max(curvature, share))
        if owed >= share:
            count, owed = count + 1, owed - share

    size = (len(rows) + 3) // 4 * 4
    hessian = np.zeros((size, -(-size // LANES) * LANES), np.float32)
    for first in range(0, count, PANEL):
        width = min(PANEL, count - first)
        weighted = np.zeros((size, -(-width // LANES) * LANES), np.float32)
        samples, factors = kept[first:], roots[first:]
        for index, row in enumerate(rows):
            for place in range(width):
                weighted[index, place] = design[row, samples[place]] * factors[place]
        _add_lower_gram(weighted, hessian)
    for i in range(len(rows)):
        for j in range(i):
            hessian[j, i] = hessian[i, j]
        # The damping outweighs float32 rounding, so the matrix stays positive definite.
        hessian[i, i] = hessian[i, i] * (1 + 1e-5) + ridge + 1e-6
    return hessian


@subroutine
def _add_lower_gram(rows: Floats, gram: Floats) -> None:
    """Add the lower half of `rows @ rows.T`, in tiles of 4 x 2 sums that stay in registers."""
    for i in range(0, len(rows), 4):
        for j in range(0, i + 4, 2):
            a0 = a1 = a2 = a3 = b0 = b1 = b2 = b3 = np.float32(0)
            for k in range(rows.shape[1]):
                a, b = rows[j, k], rows[j + 1, k]
                r0, r1, r2, r3 = rows[i, k], rows[i + 1, k], rows[i + 2, k], rows[i + 3, k]
                a0, a1, a2, a3 = a0 + a * r0, a1 + a * r1, a2 + a * r2, a3 + a * r3
                b0, b1, b2, b3 = b0 + b * r0, b1 + b * r1, b2 + b * r2, b3 + b * r3
            for row, (first, second) in enumerate(((a0, b0), (a1, b1), (a2, b2), (a3, b3))):
                gram[i + row, j] += first
                gram[i + row, j + 1] += second


@subroutine
def _quadratic_lasso(hessian: Floats, derivatives: Floats, start: Floats, within: float) -> Floats:
    """Return the step d that minimises `g.d + d.H.d / 2 + |start + d|_1`.

    A coordinate sweep finds the signs. Uncentred genes are too correlated for sweeps to finish,
    so conjugate gradients with those signs follow, dropping any weight that reaches zero.
    """
    size, width, everything = len(start), hessian.shape[1], np.arange(len(start))
    vectors = np.zeros((7, width), np.float32)
    weights, gradient, direction, image = vectors[0], vectors[1], vectors[2], vectors[3]
    signs, scaled, inverse = vectors[4], vectors[5], vectors[6]
    for i in range(size):
        weights[i], gradient[i], inverse[i] = start[i], derivatives[i], 1 / hessian[i, i]

    for _ in range(MOST_SWEEPS):
        largest = 0.0
        for i in range(size):
            pull = weights[i] * hessian[i, i] - gradient[i]
            signs[i] = np.float32(pull > 1) - np.float32(pull < -1)
            target = (pull - signs[i]) * abs(signs[i]) * inverse[i]
            moved, weights[i] = target - weights[i], target
            if moved != 0:
                largest = max(largest, abs(moved) * hessian[i, i])
                for j in range(width):
                    gradient[j] += moved * hessian[i, j]
        if largest <= within:
            break

        previous = np.float32(np.inf)
        for _ in range(MOST_CONJUGATE_STEPS):
            progress = square = curvature = np.float32(0)
            for i in range(width):
                residual = -(gradient[i] + signs[i]) * abs(signs[i])
                scaled[i] = residual * inverse[i]
                progress += residual * scaled[i]
                square += residual * residual
            if square <= within * within * size / 9:
                break
            for i in range(width):
                direction[i], image[i] = scaled[i] + progress / previous * direction[i], 0
            _add_combination(hessian, everything, direction, image)
            for i in range(width):
                curvature += direction[i] * image[i]
            if not curvature > 0:
                break
            length, crossing, previous = progress / curvature, -1, progress
            for i in range(size):
                if (weights[i] + length * direction[i]) * signs[i] < 0:
                    length, crossing = -weights[i] / direction[i], i
            for i in range(width):
                weights[i] += length * direction[i]
                gradient[i] += length * image[i]
            if crossing >= 0:
                weights[crossing], signs[crossing], previous = 0, 0, np.float32(np.inf)

    for i in range(size):
        weights[i] -= start[i]
    return weights
