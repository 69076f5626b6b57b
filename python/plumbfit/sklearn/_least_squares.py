"""`LinearRegression`."""

from copy import deepcopy
from functools import cached_property
from typing import Any, Literal

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .. import _native
from .._fit import Fit
from .._forms import Arrays, Columns, Numbers
from .._messages import python_terms
from .._options import Options, PredictOptions
from ._base import Floats, LinearModel, Problem, matrix, numbered_names


class LinearRegression(LinearModel):
    """Least squares; with dependent columns, the shortest solution.

    Beyond scikit-learn's class it has an exact `partial_fit`, and inference that takes `sample_weight`
    for inverse variances: `coef_std_error_`, `intercept_std_error_`, `conf_int`, `predict_interval` and `summary`.
    """

    def __init__(
        self,
        *,
        fit_intercept: bool = True,
        copy_X: bool = True,
        tol: float = 1e-6,
        n_jobs: int | None = None,
        positive: bool = False,
    ) -> None:
        self.fit_intercept = fit_intercept
        self.copy_X = copy_X
        self.tol = tol
        self.n_jobs = n_jobs
        self.positive = positive

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> "LinearRegression":
        """Fits X, which may be sparse, to each column of y."""
        with self._checked(X, y, sample_weight) as problem:
            arrays, positive = problem.arrays(), bool(self.positive)
            if _native.is_wide(arrays):
                self._solve_without_sums(_native.Prepared(arrays), problem, None)
            elif (prepared := _native.Prepared.by_rows(arrays)) and prepared.keeps_digits([0.0], None, positive, False):
                self._solve_without_sums(prepared, problem, deepcopy(arrays))
            else:
                self._add(problem, None)
        return self

    def _solve_without_sums(self, prepared: _native.Prepared, problem: Problem, unsummed: Arrays | None) -> None:
        """The `unsummed` rows take less room than their sums, which cost far more than the fit and are seldom used."""
        self._keep(prepared.solve(0.0, None, bool(self.positive)), problem, squeeze=False)
        self._sums: _native.Sums | None = None
        self._unsummed = unsummed
        self.__dict__.pop("rank_", None)

    def _sum_up(self) -> None:
        if (arrays := getattr(self, "_unsummed", None)) is not None:
            self._sums, _, self.rank_ = _native.Sums.fit(arrays, None, False)
            self._unsummed = None

    def __getstate__(self) -> Any:
        """A pickle holds sums, and never rows."""
        self._sum_up()
        return super().__getstate__()

    @cached_property
    def rank_(self) -> int:
        """The rank of the centred X."""
        self._kept_sums()
        return int(self.__dict__["rank_"])

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> "LinearRegression":
        """Adds rows. The result is that of `fit` on all the rows so far, to rounding."""
        is_first = not hasattr(self, "coef_")
        with self._checked(X, y, sample_weight, reset=is_first) as problem:
            self._add(problem, None if is_first else self._kept_sums())
        return self

    def _add(self, problem: Problem, earlier: _native.Sums | None) -> None:
        self._sums, solved, self.rank_ = _native.Sums.fit(problem.arrays(), earlier, bool(self.positive))
        self._unsummed = None
        self._keep(solved, problem, squeeze=False)

    def _kept_sums(self) -> _native.Sums:
        check_is_fitted(self, "coef_")
        self._sum_up()
        if self._sums is None:
            raise _Unavailable(
                "`fit` kept no sums of so many columns; fit with `partial_fit` from the start to have them"
            )
        return self._sums

    @property
    def singular_(self) -> Floats:
        """The singular values of the centred and weighted X, one for each column."""
        values = self._kept_sums().singular_values()
        return np.pad(values, (0, self.n_features_in_ - len(values)))

    def _names(self) -> list[str]:
        return [str(name) for name in getattr(self, "feature_names_in_", numbered_names(self.n_features_in_))]

    def summary(self, output: int = 0, confidence: float = 0.95) -> Fit:
        """The fit of one column of y as a `plumbfit.Fit`, with its whole table of inference."""
        sums, names, response = self._kept_sums(), self._names(), "y"
        if self.positive:
            raise _Unavailable("a fit with positive=True has no standard errors")
        while response in names:
            response += "_"
        with python_terms():
            return Fit(sums.model(output, [*names, response], confidence))

    def _summaries(self, confidence: float) -> list[Fit]:
        check_is_fitted(self, "coef_")
        return [self.summary(output, confidence) for output in range(len(np.atleast_2d(self.coef_)))]

    def _inference(self, keys: list[str], confidence: float = 0.95) -> Floats:
        """By output if there are several, then the intercept and each column, then each of `keys`."""
        tables = [
            [[row[key] for key in keys] for row in fit.to_dict()["coefficients"]] for fit in self._summaries(confidence)
        ]
        no_intercept = [] if self.fit_intercept else [[0.0] * len(keys)]
        values = np.array([no_intercept + table for table in tables], dtype=np.float64)
        return values.reshape(*self.coef_.shape[:-1], -1, len(keys))

    @property
    def coef_std_error_(self) -> Floats:
        """Shaped as `coef_`; NaN for a coefficient that the data does not determine."""
        return self._inference(["std_error"])[..., 1:, 0]

    @property
    def intercept_std_error_(self) -> Any:
        """Shaped as `intercept_`."""
        return self._inference(["std_error"])[..., 0, 0][()]

    def conf_int(self, confidence: float = 0.95) -> Floats:
        """The intervals of `coef_`, with a last axis for the lower and the upper end."""
        return self._inference(["lower", "upper"], confidence)[..., 1:, :]

    def predict_interval(
        self, X: Any, confidence: float = 0.95, interval: Literal["confidence", "prediction"] = "prediction"
    ) -> Floats:
        """The interval of a new response of weight 1, or of the mean: as `predict`, with a last axis for its ends."""
        fits = self._summaries(confidence)
        table = Columns([Numbers(self._names(), matrix(self._validated(X, reset=False)))])
        call = Options({"interval": interval}, PredictOptions).call()
        bounds = np.array([[values for _, values in fit._model.predict(table, call).columns()[1:]] for fit in fits])
        return bounds.transpose(2, 0, 1).reshape(-1, *self.coef_.shape[:-1], 2)


class _Unavailable(ValueError, AttributeError):
    """Also an `AttributeError`, so that `hasattr` is false for a property that raises it."""
