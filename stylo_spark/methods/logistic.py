"""Ridge logistic regression in which chosen predictors may only count in favour."""

import numpy as np
from scipy.optimize import minimize

from stylo_spark.kernels.compiled import F64

SLOPE_PENALTY, INTERCEPT_PENALTY = 0.1, 0.01  # of the ridge, on standardised predictors


def logistic(inputs: F64, right: np.ndarray, weights: F64, rising: int | None = None) -> tuple[F64, float]:
    """The slopes and the intercept. No slope is negative among the first `rising`, by default all."""
    mean = np.average(inputs, axis=0, weights=weights)
    spread = np.sqrt(np.average((inputs - mean) ** 2, axis=0, weights=weights)).clip(1e-6)
    design = np.ascontiguousarray(np.vstack([((inputs - mean) / spread).T, np.ones(len(inputs))]))
    ridge = np.array([SLOPE_PENALTY] * len(mean) + [INTERCEPT_PENALTY])

    def loss(beta: F64) -> tuple[float, F64]:
        odds = np.einsum("ji,j->i", design, beta)
        lesser = np.exp(-np.abs(odds))  # the odds on the less likely side
        value = (weights * (odds.clip(0) + np.log1p(lesser) - right * odds)).sum()
        errors = weights * (np.where(odds > 0, 1, lesser) / (1 + lesser) - right)
        return value + (ridge * beta**2).sum() / 2, np.einsum("ji,i->j", design, errors) + ridge * beta

    rising = len(mean) if rising is None else rising
    bounds = [(0, None)] * rising + [(None, None)] * (len(ridge) - rising)
    beta = minimize(loss, np.zeros(len(ridge)), jac=True, method="L-BFGS-B", bounds=bounds).x
    return beta[:-1] / spread, float(beta[-1] - (beta[:-1] * mean / spread).sum())
