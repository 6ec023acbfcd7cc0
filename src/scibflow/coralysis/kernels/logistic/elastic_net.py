"""Logistic regression with the elastic-net penalty `|w|_1 + ridge * w.w / 2`.

Few weights are non-zero, so each model takes proximal Newton steps on a small working set of
features. After a few steps, one matrix product checks the optimality of every feature for all
classes, and the models that fail the check go on with a new working set.

The compiled functions share these names:

design
    The training samples' values, a row per feature that some model has needed so far.
signs
    1 for a training sample in the model's class, and -1 for the others.
slopes
    The derivative of `cost * loss` by each training sample's margin.
"""

from __future__ import annotations

import numpy as np

from scibflow.coralysis.kernels.logistic.classifier import with_constant
from scibflow.core.kernels.compiled import Floats, Ints, kernel, subroutine

# A weight leaves zero when its derivative passes 1, so one above this is likely to be needed next.
PROMISING_DERIVATIVE = 0.75
# A working set has room for at least this many features whose weight is still zero.
FEWEST_CANDIDATES = 40
STEPS_PER_CHECK = 5
MOST_CHECKS = 100
MOST_SWEEPS = 20
MOST_CONJUGATE_STEPS = 30
# The Hessian is estimated from about this many samples per feature, a cache-sized panel at a time.
SAMPLES_PER_FEATURE = 8
SAMPLES_PER_PANEL = 512
# Rows are padded with zeros to a multiple of this, so that no vectorised loop has a scalar tail.
LANES = 32


class ElasticNetProblem:
    """The `LogisticProblem` of the elastic-net penalty.

    Attributes
    ----------
    by_sample
        Samples x features, with a constant last.
    by_feature
        Its transpose, as a copy in which each feature's values are contiguous.
    cost
        Weight of the loss against the penalty.
    ridge
        Weight of the penalty's L2 term.
    """

    def __init__(self, samples: Floats, cost: float, ridge: float) -> None:
        self.by_sample = with_constant(samples)
        self.by_feature = np.ascontiguousarray(self.by_sample.T)
        self.cost = np.float32(cost)
        self.ridge = np.float32(ridge)

    def solver(self, n_classes: int) -> ElasticNetSolver:
        return ElasticNetSolver(self, n_classes)

    def margins(self, weights: Floats) -> Floats:
        return _margins(self.by_feature, weights)

    def coefficients(self, weights: Floats) -> Floats:
        return weights


class ElasticNetSolver:
    """The `LogisticSolver` of the elastic-net penalty.

    It keeps the loss's last gradient as well as the weights, to choose the next working sets.
    """

    def __init__(self, problem: ElasticNetProblem, n_classes: int) -> None:
        self._problem = problem
        self._weights = np.zeros((n_classes, len(problem.by_feature)), np.float32)
        self._gradient = np.zeros_like(self._weights)
        self._gradient[:, -1] = np.inf  # a first fit starts from the intercept alone

    def solve(self, rows: Ints, labels: Ints, classes: Ints) -> Floats:
        """Improve and check the models in turn until all are optimal, and return their weights."""
        problem = self._problem
        samples = problem.by_sample[rows]
        n_features = len(problem.by_feature)
        padded_length = -(-len(rows) // LANES) * LANES  # rounded up
        design = np.empty((n_features, padded_length), np.float32)
        design_row = np.full(n_features, -1)

        pending = classes
        for _ in range(MOST_CHECKS):
            slopes = _improve_models(
                by_feature=problem.by_feature,
                rows=rows,
                design=design,
                design_row=design_row,
                labels=labels,
                classes=pending,
                weights=self._weights,
                gradient=self._gradient,
                cost=problem.cost,
                ridge=problem.ridge,
            )
            pending = _not_yet_optimal(
                classes=pending,
                new_gradient=slopes[:, : len(rows)] @ samples,
                weights=self._weights,
                gradient=self._gradient,
                ridge=problem.ridge,
            )
            if not len(pending):
                break
        return self._weights[classes]


@kernel
def _margins(by_feature: Floats, weights: Floats) -> Floats:
    """Return `weights @ by_feature`, at a cost that follows the non-zero weights."""
    margins = np.zeros((len(weights), by_feature.shape[1]), np.float32)
    features = np.arange(len(by_feature))
    for model in range(len(weights)):
        _add_weighted_rows(by_feature, features, weights[model], margins[model])
    return margins


@kernel
def _not_yet_optimal(
    classes: Ints, new_gradient: Floats, weights: Floats, gradient: Floats, ridge: np.float32
) -> Ints:
    """List the classes in which some weight is not optimal, and store their new gradients.

    `new_gradient` has a row for each of `classes`; `weights` and `gradient` have one for every
    class.
    """
    pending = np.empty_like(classes)
    n_pending = 0
    # The slack keeps this check and the solver's from disagreeing by rounding.
    allowed = np.float32(1.1 * _tolerance(ridge))
    for place, model in enumerate(classes):
        n_violations = 0
        for feature in range(weights.shape[1]):
            weight = weights[model, feature]
            gradient[model, feature] = new_gradient[place, feature]
            if _violation(new_gradient[place, feature] + ridge * weight, weight) > allowed:
                n_violations += 1
        if n_violations:
            pending[n_pending] = model
            n_pending += 1
    return pending[:n_pending]


@kernel
def _improve_models(
    by_feature: Floats,
    rows: Ints,
    design: Floats,
    design_row: Ints,
    labels: Ints,
    classes: Ints,
    weights: Floats,
    gradient: Floats,
    cost: np.float32,
    ridge: np.float32,
) -> Floats:
    """Improve the `weights` of those classes in place, and return a row of slopes for each.

    A feature's values in `rows` are copied to `design` when a model first needs them.
    `design_row` records where they went, and is -1 until then.
    """
    slopes = np.zeros((len(classes), design.shape[1]), np.float32)
    signs = np.empty(len(rows), np.float32)
    n_filled = 0
    for row in design_row:
        if row >= 0:
            n_filled += 1
    for place, model in enumerate(classes):
        features = _working_set(weights[model], gradient[model])
        working_rows = np.empty_like(features)
        working_weights = np.empty(len(features), np.float32)
        for index, feature in enumerate(features):
            if design_row[feature] < 0:
                for sample in range(len(rows)):
                    design[n_filled, sample] = by_feature[feature, np.uint64(rows[sample])]
                design[n_filled, len(rows) :] = 0
                design_row[feature] = n_filled
                n_filled += 1
            working_rows[index] = design_row[feature]
            working_weights[index] = weights[model, feature]
        for sample in range(len(rows)):
            signs[sample] = 1 if labels[sample] == model else -1
        _proximal_newton(design, working_rows, signs, working_weights, slopes[place], cost, ridge)
        for index, feature in enumerate(features):
            weights[model, feature] = working_weights[index]
    return slopes


@subroutine
def _tolerance(ridge: np.float32) -> float:
    """Return the violation of optimality to allow.

    The less ridge, the more a given violation costs in the objective.
    """
    return 0.03 + 0.07 * min(float(ridge), 1.0)


@subroutine
def _violation(derivative: np.float32, weight: np.float32) -> np.float32:
    """Return how far one weight is from optimal, given the derivative of the loss and the ridge.

    At the optimum, derivative = -sign(weight), or |derivative| <= 1 if the weight is zero.
    """
    sign = np.float32(weight > 0) - np.float32(weight < 0)
    return abs(derivative + sign) - np.float32(weight == 0)


@subroutine
def _working_set(weights: Floats, gradient: Floats) -> Ints:
    """List the features whose weight is not zero, then the others with the steepest gradient."""
    features = np.empty(len(weights), np.int64)
    n_nonzero = 0
    for feature in range(len(weights)):
        # Without a branch: the next feature overwrites this one unless the count moves on.
        features[n_nonzero] = feature
        n_nonzero += weights[feature] != 0

    # An insertion sort keeps the steepest candidates, in the rest of `features`.
    room = max(FEWEST_CANDIDATES, n_nonzero // 3)
    candidates = features[n_nonzero:]
    steepness = np.zeros(room, np.float32)
    n_candidates = 0
    threshold = np.float32(PROMISING_DERIVATIVE)
    for feature in range(len(weights)):
        if abs(gradient[feature]) > threshold and weights[feature] == 0:
            n_candidates = min(n_candidates + 1, room)
            place = n_candidates - 1
            while place > 0 and steepness[place - 1] < abs(gradient[feature]):
                candidates[place] = candidates[place - 1]
                steepness[place] = steepness[place - 1]
                place -= 1
            candidates[place] = feature
            steepness[place] = abs(gradient[feature])
            threshold = max(threshold, steepness[-1])
    return features[: n_nonzero + n_candidates]


@subroutine
def _proximal_newton(
    design: Floats,
    rows: Ints,
    signs: Floats,
    weights: Floats,
    slopes: Floats,
    cost: np.float32,
    ridge: np.float32,
) -> None:
    """Take a few proximal Newton steps in one model's `weights`, and update its `slopes`.

    The weights are those of a working set, whose features are those `rows` of `design`.
    """
    margins = np.zeros(len(slopes), np.float32)
    margin_step = np.empty(len(slopes), np.float32)
    _add_weighted_rows(design, rows, weights, margins)
    objective = _objective(margins, signs, weights, slopes, cost, ridge)
    derivatives = _derivatives(design, rows, weights, slopes, ridge)

    # Only the weights that are not zero, or are about to leave zero, are free to move.
    free = np.empty_like(rows)
    free_rows = np.empty_like(rows)
    n_free = 0
    for index, row in enumerate(rows):
        free[n_free] = index
        free_rows[n_free] = row
        n_free += weights[index] != 0 or abs(derivatives[index]) > PROMISING_DERIVATIVE
    free = free[:n_free]
    free_rows = free_rows[:n_free]
    start = np.empty(n_free, np.float32)
    hessian = np.empty((0, 0), np.float32)

    for n_steps in range(STEPS_PER_CHECK):
        for index in range(n_free):
            start[index] = weights[free[index]]
        derivatives = _derivatives(design, free_rows, start, slopes, ridge)
        worst_violation = 0.0
        for index in range(n_free):
            worst_violation = max(
                worst_violation, float(_violation(derivatives[index], start[index]))
            )
        if worst_violation <= _tolerance(ridge):
            return
        if not n_steps:  # the Hessian is most of the cost, and serves well enough for a few steps
            hessian = _hessian(design, free_rows, slopes, cost, ridge)
        step = _quadratic_lasso(hessian, derivatives, start, worst_violation / 10)
        margin_step[:] = 0
        _add_weighted_rows(design, free_rows, step, margin_step)

        # Take the whole step, then go back by halves until the objective has fallen.
        length = length_change = np.float32(1)
        while True:
            for sample in range(len(margins)):
                margins[sample] += length_change * margin_step[sample]
            for index in range(n_free):
                weights[free[index]] = start[index] + length * step[index]
            reached = _objective(margins, signs, weights, slopes, cost, ridge)
            if reached <= objective * (1 + 1e-6) or length < 1e-6:
                break
            length *= np.float32(0.5)
            length_change = -length
        objective = reached


@subroutine
def _derivatives(
    design: Floats, rows: Ints, weights: Floats, slopes: Floats, ridge: np.float32
) -> Floats:
    """Return the gradient of the loss and the ridge: `design[rows] @ slopes + ridge * weights`."""
    derivatives = np.empty_like(weights)
    for index, row in enumerate(rows):
        total = ridge * weights[index]
        for sample in range(len(slopes)):
            total += design[row, sample] * slopes[sample]
        derivatives[index] = total
    return derivatives


@subroutine
def _add_weighted_rows(matrix: Floats, rows: Ints, weights: Floats, total: Floats) -> None:
    """Add `weights @ matrix[rows]` to `total`, passing over the rows of no weight.

    Rows wait in a, b and c until a fourth comes, so that one pass over `total` adds four.
    """
    a = b = c = n_waiting = 0
    for d in range(len(rows)):
        if weights[d] != 0:
            if n_waiting == 3:
                wa, wb, wc, wd = weights[a], weights[b], weights[c], weights[d]
                xa, xb, xc, xd = matrix[rows[a]], matrix[rows[b]], matrix[rows[c]], matrix[rows[d]]
                for j in range(len(total)):
                    total[j] += wa * xa[j] + wb * xb[j] + wc * xc[j] + wd * xd[j]
            a, b, c = b, c, d
            n_waiting = (n_waiting + 1) % 4
    for left_over in (c, b, a):
        if n_waiting > 0:
            weight = weights[left_over]
            values = matrix[rows[left_over]]
            for j in range(len(total)):
                total[j] += weight * values[j]
        n_waiting -= 1


@subroutine
def _objective(
    margins: Floats,
    signs: Floats,
    weights: Floats,
    slopes: Floats,
    cost: np.float32,
    ridge: np.float32,
) -> float:
    """Return one model's `cost * loss + penalty`, and fill in its `slopes`."""
    loss = 0.0
    product = 1.0
    one = np.float32(1)
    for sample, sign in enumerate(signs):
        # log(1 + exp(-z)) = -min(z, 0) + log(1 + exp(-|z|)), which cannot overflow.
        signed_margin = margins[sample] * sign
        odds = np.exp(-abs(signed_margin))
        slopes[sample] = -cost * sign * (odds if signed_margin > 0 else one) / (one + odds)
        loss -= min(signed_margin, 0)
        # One logarithm serves hundreds of samples: no factor is above 2.
        product *= 1 + np.float64(odds)
        if sample % 512 == 511:
            loss = loss + np.log(product)
            product = 1.0
    penalty = 0.0
    for weight in weights:
        penalty += abs(weight) + ridge * weight * weight / 2
    return cost * (loss + np.log(product)) + penalty


@subroutine
def _hessian(
    design: Floats, rows: Ints, slopes: Floats, cost: np.float32, ridge: np.float32
) -> Floats:
    """Estimate the Hessian `X diag(curvatures) X' + ridge * I`, where X is `design[rows]`.

    One sample stands for several of low curvature: that changes the steps, but not the optimum.
    The result is padded with zeros.
    """
    # Curvature = cost * p * (1 - p), where p = |slope| / cost.
    factors = np.empty_like(slopes)
    total = np.float32(1e-20)
    for sample in range(len(slopes)):
        slope = abs(slopes[sample])
        factors[sample] = max(slope * (cost - slope) / cost, np.float32(0))
        total += factors[sample]

    # Keep a sample whenever the curvature passed over reaches a share of the total. The kept
    # samples' square roots of curvature overwrite the front of `factors`.
    kept = np.empty(len(slopes), np.uint32)
    n_kept = 0
    passed_over = np.float32(0)
    share = total / np.float32(SAMPLES_PER_FEATURE * len(rows) + 100)
    for sample in range(len(slopes)):
        curvature = factors[sample]
        passed_over += min(curvature, share)
        kept[n_kept] = sample
        factors[n_kept] = np.sqrt(max(curvature, share))
        if passed_over >= share:
            n_kept = n_kept + 1
            passed_over = passed_over - share

    # Heights are rounded up to whole tiles of 4, and widths to whole vectors.
    size = (len(rows) + 3) // 4 * 4
    hessian = np.zeros((size, -(-size // LANES) * LANES), np.float32)
    for first in range(0, n_kept, SAMPLES_PER_PANEL):
        width = min(SAMPLES_PER_PANEL, n_kept - first)
        panel = np.zeros((size, -(-width // LANES) * LANES), np.float32)
        panel_samples = kept[first:]
        panel_factors = factors[first:]
        for index, row in enumerate(rows):
            for place in range(width):
                panel[index, place] = design[row, panel_samples[place]] * panel_factors[place]
        _add_lower_gram(panel, hessian)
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
def _quadratic_lasso(
    hessian: Floats, derivatives: Floats, start: Floats, tolerance: float
) -> Floats:
    """Return the step d that minimises `derivatives.d + d.hessian.d / 2 + |start + d|_1`.

    A coordinate sweep finds the signs. Uncentred genes are too correlated for sweeps to finish,
    so conjugate gradients with those signs follow, dropping any weight that reaches zero.
    """
    size = len(start)
    width = hessian.shape[1]
    all_rows = np.arange(len(start))
    # One allocation serves all the vectors, which are padded like the Hessian's rows.
    vectors = np.zeros((7, width), np.float32)
    weights = vectors[0]
    gradient = vectors[1]
    direction = vectors[2]
    hessian_product = vectors[3]
    signs = vectors[4]
    preconditioned = vectors[5]
    inverse_diagonal = vectors[6]
    for i in range(size):
        weights[i] = start[i]
        gradient[i] = derivatives[i]
        inverse_diagonal[i] = 1 / hessian[i, i]

    for _ in range(MOST_SWEEPS):
        # Soft thresholding: weight = sign(pull) * max(|pull| - 1, 0) / hessian[i, i].
        largest_change = 0.0
        for i in range(size):
            pull = weights[i] * hessian[i, i] - gradient[i]
            signs[i] = np.float32(pull > 1) - np.float32(pull < -1)
            target = (pull - signs[i]) * abs(signs[i]) * inverse_diagonal[i]
            change = target - weights[i]
            weights[i] = target
            if change != 0:
                largest_change = max(largest_change, abs(change) * hessian[i, i])
                for j in range(width):
                    gradient[j] += change * hessian[i, j]
        if largest_change <= tolerance:
            break

        # Conjugate gradients on the non-zero weights, preconditioned by the Hessian's diagonal.
        # An infinite previous norm restarts them, since it zeroes the old direction's part.
        previous_norm = np.float32(np.inf)
        for _ in range(MOST_CONJUGATE_STEPS):
            preconditioned_norm = squared_norm = curvature = np.float32(0)
            for i in range(width):
                residual = -(gradient[i] + signs[i]) * abs(signs[i])
                preconditioned[i] = residual * inverse_diagonal[i]
                preconditioned_norm += residual * preconditioned[i]
                squared_norm += residual * residual
            if squared_norm <= tolerance * tolerance * size / 9:  # RMS residual <= tolerance / 3
                break
            for i in range(width):
                direction[i] = (
                    preconditioned[i] + preconditioned_norm / previous_norm * direction[i]
                )
                hessian_product[i] = 0
            _add_weighted_rows(hessian, all_rows, direction, hessian_product)
            for i in range(width):
                curvature += direction[i] * hessian_product[i]
            if not curvature > 0:
                break

            # Stop short at the first weight that would change its sign.
            length = preconditioned_norm / curvature
            crossing = -1
            previous_norm = preconditioned_norm
            for i in range(size):
                if (weights[i] + length * direction[i]) * signs[i] < 0:
                    length = -weights[i] / direction[i]
                    crossing = i
            for i in range(width):
                weights[i] += length * direction[i]
                gradient[i] += length * hessian_product[i]
            if crossing >= 0:
                weights[crossing] = 0
                signs[crossing] = 0
                previous_norm = np.float32(np.inf)

    for i in range(size):
        weights[i] -= start[i]
    return weights
