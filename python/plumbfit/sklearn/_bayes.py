"""`BayesianRidge`."""

from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .. import _native
from .._columns import floats
from .._fit import Fit
from .._forms import Columns, Numbers
from .._options import FitOptions, Options, PredictOptions
from ._base import Floats, LinearModel, Problem, numbered_names


def _features(x: Any) -> Numbers:
    return Numbers(numbered_names(x.shape[1]), floats(x))


class BayesianRidge(LinearModel):
    """Bayesian regression whose prior and noise precisions, `lambda_` and `alpha_`, maximise the evidence.

    It is `method="bayes"` without standardising, and `posterior_` is that `plumbfit.Fit`. There are no
    hyperpriors, and the intercept's own uncertainty counts. Whole `sample_weight`s are counts of rows.
    """

    _takes_several_outputs = False
    _takes_sparse = False
    _FLAT = 1e-6

    def __init__(
        self,
        *,
        max_iter: int = 300,
        tol: float = 1e-3,
        alpha_1: float = _FLAT,
        alpha_2: float = _FLAT,
        lambda_1: float = _FLAT,
        lambda_2: float = _FLAT,
        alpha_init: float | None = None,
        lambda_init: float | None = None,
        compute_score: bool = False,
        fit_intercept: bool = True,
        copy_X: bool = True,
        verbose: bool = False,
    ) -> None:
        self.max_iter = max_iter
        self.tol = tol
        self.alpha_1 = alpha_1
        self.alpha_2 = alpha_2
        self.lambda_1 = lambda_1
        self.lambda_2 = lambda_2
        self.alpha_init = alpha_init
        self.lambda_init = lambda_init
        self.compute_score = compute_score
        self.fit_intercept = fit_intercept
        self.copy_X = copy_X
        self.verbose = verbose

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> "BayesianRidge":
        """Finds the evidence's global maximum, and the posterior there."""
        for name in ("alpha_1", "alpha_2", "lambda_1", "lambda_2"):
            if not 0 <= getattr(self, name) <= self._FLAT:
                raise ValueError(
                    f"{name} is not supported, since there are no hyperpriors; see prior_sd in plumbfit.fit"
                )
        with self._checked(X, y, sample_weight) as problem:
            self.posterior_ = self._posterior(problem)
        report = self.posterior_.to_dict()
        estimates = np.array([0.0] * (not self.fit_intercept) + [row["estimate"] for row in report["coefficients"]])
        self.intercept_, self.coef_ = estimates[0], estimates[1:]
        self.alpha_, self.lambda_ = (report[sd] ** -2 if report[sd] else np.inf for sd in ("sigma", "prior_sd"))
        self.scores_ = np.array([report["log_evidence"]] * bool(self.compute_score), dtype=np.float64)
        self.n_iter_ = 1
        return self

    def _posterior(self, problem: Problem) -> Fit:
        table = Columns([_features(problem.x), Numbers(["y"], floats(problem.y[:, None]))])
        options: dict[str, Any] = {"method": "bayes", "standardize": False, "on_missing": "error"}
        if problem.weights is not None:
            table.columns.append(Numbers(["sample_weight"], problem.weights[:, None]))
            options["weights" if (problem.weights % 1).any() else "frequency"] = "sample_weight"
        formula = "y ~ ." if problem.intercept else "y ~ 0 + ."
        return Fit(_native.fit(formula, (table, None, None), Options(options, FitOptions).call(), None)[0])

    @property
    def sigma_(self) -> Floats:
        """The posterior covariance of `coef_`."""
        check_is_fitted(self, "coef_")
        try:
            return self.posterior_.covariance[-len(self.coef_) :, -len(self.coef_) :]
        except ValueError as error:
            raise AttributeError(str(error)) from None

    def predict(self, X: Any, return_std: bool = False) -> Any:
        """The mean of each row's predictive distribution, and if asked its standard deviation."""
        means = super().predict(X)
        if not return_std:
            return means
        if self.alpha_ == np.inf and self.posterior_.effective_parameters < self.posterior_.rows - 0.5:
            # Without noise, rows to spare pin the coefficients down.
            return means, np.zeros_like(means)
        call = Options({"interval": "prediction", "std_error": True}, PredictOptions).call()
        rows = self.posterior_._model.predict(Columns([_features(self._validated(X, reset=False))]), call)
        return means, dict(rows.columns())["std_error"]
