"""Sparse one-against-the-rest logistic regression, for many small and similar fits.

Each model minimises `|w|_1 + ridge * w.w / 2 + cost * sum(log(1 + exp(-y w.x)))` by proximal
Newton steps on a working set of features. One matrix product then checks the optimality of every
other feature for all classes at once.
"""

import numpy as np

from scibflow.kernels.compiled import Floats, Ints, kernel, subroutine

# How far a partial derivative may miss its optimality condition; the L1 slope is 1.
TOLERANCE = 0.02
# Features whose derivative is this near the L1 slope are likely to be needed next.
PROMISING = 0.75
NEWCOMERS = 40
MOST_STEPS = 100


class Problem:
    """The samples, with a constant last feature, laid out for both kinds of access."""

    def __init__(self, samples: Floats, cost: float, ridge: float) -> None:
        self.by_sample = np.hstack([samples, np.ones((len(samples), 1))], dtype=np.float32)
        self.by_feature = np.ascontiguousarray(self.by_sample.T)
        self.cost, self.ridge = float(cost), float(ridge)


class Classifier:
    """Models for the classes 0 to `n_classes - 1`; each fit starts from the one before."""

    def __init__(self, problem: Problem, n_classes: int) -> None:
        self.problem = problem
        self._weights = np.zeros((n_classes, len(problem.by_feature)), np.float32)
        self._gradient = np.zeros_like(self._weights)
        self._gradient[:, -1] = np.inf  # a first fit starts from the intercept alone

    def fit(self, rows: Ints, labels: Ints) -> Floats:
        """Fit to those rows; return one row of weights per class among `labels`, ascending."""
        problem = self.problem
        classes = np.flatnonzero(np.bincount(labels))
        # Two classes make one model and its mirror image.
        fitted: Ints = classes[:1] if len(classes) == 2 else classes
        samples, pending = problem.by_sample[rows], fitted
        for _ in range(MOST_STEPS):
            slopes = _fit_working_sets(
                problem.by_feature, rows, labels, pending,
                self._weights, self._gradient, problem.cost, problem.ridge,
            )  # fmt: skip
            pending = _still_open(pending, slopes @ samples, self._weights, self._gradient)
            if not len(pending):
                break
        weights = self._weights[fitted]
        return np.vstack([weights, -weights]) if len(classes) == 2 else weights

    def probabilities(self, weights: Floats) -> Floats:
        """Return every sample's probability of each class."""
        return class_probabilities(_margins(self.problem.by_feature, weights).T)


def class_probabilities(margins: Floats) -> Floats:
    """Divide each model's sigmoid by their sum."""
    sigmoids = 1 / (1 + np.exp(-margins.clip(-80), dtype=np.float64))
    sigmoids /= sigmoids.sum(axis=1, keepdims=True)
    return sigmoids


@kernel
def _margins(by_feature: Floats, weights: Floats) -> Floats:
    margins = np.zeros((len(weights), by_feature.shape[1]), np.float32)
    for model in range(len(weights)):
        _add_combination(by_feature, weights[model], margins[model])
    return margins


@kernel
def _still_open(classes: Ints, latest: Floats, weights: Floats, gradient: Floats) -> Ints:
    """Keep the latest gradients, and list the classes in which an unused feature would help."""
    still_open, count = np.empty_like(classes), 0
    for place, model in enumerate(classes):
        violations = 0
        for feature in range(weights.shape[1]):
            gradient[model, feature] = latest[place, feature]
            steep = abs(latest[place, feature]) > np.float32(1 + 1.5 * TOLERANCE)
            violations += steep & (weights[model, feature] == 0)
        if violations:
            still_open[count] = model
            count += 1
    return still_open[:count]


@kernel
def _fit_working_sets(
    by_feature: Floats,
    rows: Ints,
    labels: Ints,
    classes: Ints,
    weights: Floats,
    gradient: Floats,
    cost: float,
    ridge: float,
) -> Floats:
    """Improve `weights`, and return each class's derivative of the loss by each row's margin."""
    slopes = np.empty((len(classes), len(rows)), np.float32)
    signs = np.empty(len(rows), np.float32)
    for place, model in enumerate(classes):
        features = _working_set(weights[model], gradient[model])
        design = np.empty((len(features), len(rows)), np.float32)
        current = np.empty(len(features), np.float32)
        for index, feature in enumerate(features):
            current[index], source, target = (
                weights[model, feature],
                by_feature[feature],
                design[index],
            )
            for sample in range(len(rows)):
                target[sample] = source[np.uint64(rows[sample])]
        for sample in range(len(rows)):
            signs[sample] = 1 if labels[sample] == model else -1
        _proximal_newton(design, signs, current, slopes[place], cost, ridge)
        for index, feature in enumerate(features):
            weights[model, feature] = current[index]
    return slopes


@subroutine
def _working_set(weights: Floats, gradient: Floats) -> Ints:
    """List the features in use, and the steepest of the others."""
    features, used = np.empty(len(weights) + NEWCOMERS, np.int64), 0
    steepest, steepness = np.empty(NEWCOMERS, np.int64), np.zeros(NEWCOMERS, np.float32)
    found, bar = 0, PROMISING
    for feature in range(len(weights)):
        if weights[feature] != 0:
            features[used] = feature
            used += 1
        elif abs(gradient[feature]) > bar:
            found = min(found + 1, NEWCOMERS)
            place = found - 1
            while place > 0 and steepness[place - 1] < abs(gradient[feature]):
                steepest[place], steepness[place] = steepest[place - 1], steepness[place - 1]
                place -= 1
            steepest[place], steepness[place] = feature, abs(gradient[feature])
            bar = max(bar, steepness[-1])
    for place in range(found):
        features[used + place] = steepest[place]
    return features[: used + found]


@subroutine
def _proximal_newton(
    design: Floats, signs: Floats, weights: Floats, slopes: Floats, cost: float, ridge: float
) -> None:
    n_features, n_samples = design.shape
    margins, change = np.zeros(n_samples, np.float32), np.empty(n_samples, np.float32)
    _add_combination(design, weights, margins)
    objective = _objective(margins, signs, weights, slopes, cost, ridge)
    free, derivatives = np.empty(n_features, np.int64), np.empty(n_features)
    start, step = np.empty(n_features), np.empty(n_features, np.float32)

    for _ in range(MOST_STEPS):
        count, violation = 0, 0.0
        for feature in range(n_features):
            weight, total = weights[feature], np.float32(0)
            for sample in range(n_samples):
                total += design[feature, sample] * slopes[sample]
            derivative = total + ridge * weight
            miss = abs(derivative + np.sign(weight)) if weight != 0 else abs(derivative) - 1
            violation = max(violation, miss)
            if weight != 0 or miss > 0:
                free[count], derivatives[count], start[count] = feature, derivative, weight
                count += 1
        if violation <= TOLERANCE:
            return

        hessian = _hessian(design, free[:count], slopes, cost, ridge)
        target = _quadratic_lasso(hessian, derivatives[:count], start[:count], 0.1 * violation)
        step[:] = 0
        for index in range(count):
            step[free[index]] = target[index] - start[index]
        change[:] = 0
        _add_combination(design, step, change)

        # Take the whole step, then go back by halves until the objective has fallen.
        length, move = 1.0, 1.0
        while True:
            for sample in range(n_samples):
                margins[sample] += np.float32(move) * change[sample]
            for index in range(count):
                weights[free[index]] = start[index] + length * (target[index] - start[index])
            reached = _objective(margins, signs, weights, slopes, cost, ridge)
            if reached <= objective * (1 + 1e-6):
                break
            if length < 1e-6:
                return
            length /= 2
            move = -length
        objective = reached


@subroutine
def _add_combination(rows: Floats, weights: Floats, total: Floats) -> None:
    for row in range(len(weights)):
        if weights[row] != 0:
            weight, values = weights[row], rows[row]
            for column in range(len(total)):
                total[column] += weight * values[column]


@subroutine
def _objective(
    margins: Floats, signs: Floats, weights: Floats, slopes: Floats, cost: float, ridge: float
) -> float:
    """Return the objective, and leave the loss's derivative by each margin in `slopes`."""
    loss, product = 0.0, 1.0
    for sample in range(len(margins)):
        agreement = margins[sample] * signs[sample]
        odds = np.exp(-abs(agreement))
        slopes[sample] = -cost * signs[sample] * (odds if agreement > 0 else 1) / (1 + odds)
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
def _hessian(design: Floats, free: Ints, slopes: Floats, cost: float, ridge: float) -> Floats:
    roots = np.empty(len(slopes), np.float32)
    for sample in range(len(slopes)):
        slope = abs(slopes[sample])
        roots[sample] = np.sqrt(max(slope * (1 - slope / np.float32(cost)), np.float32(1e-12)))
    weighted = np.empty((len(free), len(slopes)), np.float32)
    for index, feature in enumerate(free):
        for sample in range(len(slopes)):
            weighted[index, sample] = design[feature, sample] * roots[sample]
    hessian = np.dot(weighted, weighted.T)
    for index in range(len(free)):
        # The damping outweighs float32 rounding, so the matrix stays positive definite.
        hessian[index, index] = hessian[index, index] * (1 + 1e-5) + ridge + 1e-9
    return hessian


@subroutine
def _quadratic_lasso(hessian: Floats, gradient: Floats, start: Floats, tolerance: float) -> Floats:
    """Minimise `g.d + d.H.d / 2 + |start + d|_1`, and return `start + d`.

    A coordinate sweep finds the signs. Uncentred genes are too correlated for sweeps to finish,
    so an exact solve with those signs follows, cut short where a weight would cross zero.
    """
    size = len(start)
    weights, gradient = start.copy(), gradient.copy()
    support, factor, step = np.empty(size, np.int64), np.empty((size, size)), np.empty(size)
    for _ in range(MOST_STEPS):
        largest, count = 0.0, 0
        for index in range(size):
            curvature = hessian[index, index]
            pull = weights[index] * curvature - gradient[index]
            moved = np.sign(pull) * max(abs(pull) - 1, 0) / curvature - weights[index]
            largest = max(largest, abs(moved) * curvature)
            _move(index, moved, weights, gradient, hessian)
            if weights[index] != 0:
                support[count] = index
                count += 1
        if largest <= tolerance:
            break

        for place in range(count):
            step[place] = -gradient[support[place]] - np.sign(weights[support[place]])
        _cholesky_solve(hessian, support[:count], factor, step)
        length, crossing = 1.0, -1
        for place in range(count):
            if 0 < -weights[support[place]] / step[place] < length:
                length, crossing = -weights[support[place]] / step[place], place
        for place, index in enumerate(support[:count]):
            moved = -weights[index] if place == crossing else length * step[place]
            _move(index, moved, weights, gradient, hessian)
    return weights


@subroutine
def _move(index: int, change: float, weights: Floats, gradient: Floats, hessian: Floats) -> None:
    if change != 0:
        weights[index] += change
        for other in range(len(gradient)):
            gradient[other] += change * hessian[index, other]


@subroutine
def _cholesky_solve(matrix: Floats, chosen: Ints, factor: Floats, vector: Floats) -> None:
    """Solve the chosen rows and columns' system; the solution replaces `vector`."""
    for row in range(len(chosen)):
        for column in range(row + 1):
            total = np.float64(matrix[chosen[row], chosen[column]])
            for inner in range(column):
                total -= factor[row, inner] * factor[column, inner]
            # The diagonal holds reciprocals.
            factor[row, column] = (
                total * factor[column, column] if column < row else 1 / np.sqrt(max(total, 1e-12))
            )
        for inner in range(row):
            vector[row] -= factor[row, inner] * vector[inner]
        vector[row] *= factor[row, row]
    for row in range(len(chosen) - 1, -1, -1):
        vector[row] *= factor[row, row]
        for inner in range(row):
            vector[inner] -= factor[row, inner] * vector[row]
