"""Fits linear models over the hashed terms of `junk`, in the form that its table holds."""

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import csr_array
from scipy.special import expit

from mindsieve.layers.junk.terms import PADDING, SCALE, TERMS, Terms


def term_matrix(terms: Terms) -> csr_array:
    """The sums of `Terms.scores` as a matrix that weights are multiplied by. It has a row for each text."""
    is_new = terms.is_new.ravel().view(bool)
    offsets = np.append(0, is_new.cumsum())[2 * terms.units.offsets]
    values = (1 / np.sqrt(np.diff(offsets) + PADDING)).astype(np.float32).repeat(np.diff(offsets))
    return csr_array((values, terms.ids.ravel()[is_new].astype(np.int32), offsets), (len(offsets) - 1, TERMS))


def fit_term_weights(
    matrix: csr_array,
    labels: np.ndarray,
    weights: np.ndarray,
    penalty: float,
    least_count: int,
    offsets: np.ndarray | float = 0,
) -> tuple[np.ndarray, np.ndarray]:
    """A column of the table and an intercept for each column of `labels`. Rarer terms get no weight."""
    used = np.flatnonzero(np.bincount(matrix.indices, minlength=TERMS) >= least_count)
    coefficients, intercepts = _fit_logistic(matrix[:, used], labels, weights, penalty, offsets)
    columns = np.zeros((TERMS, labels.shape[1]), np.int8)
    columns[used] = np.round(coefficients * SCALE).clip(-127, 127)
    return columns, intercepts


def _fit_logistic(
    matrix: csr_array, labels: np.ndarray, weights: np.ndarray, penalty: float, offsets: np.ndarray | float
) -> tuple[np.ndarray, np.ndarray]:
    """The coefficients and the intercept for each column of `labels`, which are between 0 and 1.

    `weights` has the same shape, and `offsets` are log-odds that the model adds to. `penalty` is that of ridge
    regression, and spares the intercepts.
    """
    shape, transposed = (matrix.shape[1] + 1, labels.shape[1]), matrix.T
    step = 1 / np.sqrt(weights.sum(axis=0) / 100 + 1)  # an intercept's slope is far steeper than a coefficient's

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        coefficients, intercepts = flat.reshape(shape)[:-1], flat.reshape(shape)[-1] * step
        odds = matrix @ coefficients.astype(np.float32) + intercepts + offsets
        errors = weights * (expit(odds) - labels)
        slopes = transposed @ errors.astype(np.float32) + penalty * coefficients
        total = (weights * (np.logaddexp(0, odds) - labels * odds)).sum() + penalty / 2 * (coefficients**2).sum()
        return total, np.append(slopes, errors.sum(axis=0) * step)

    options = {"maxiter": 40, "maxcor": 5}
    found = minimize(loss, np.zeros(shape).ravel(), jac=True, method="L-BFGS-B", options=options).x.reshape(shape)
    return found[:-1], found[-1] * step
