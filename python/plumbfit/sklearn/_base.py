"""What the estimators share: checking arrays, handing them to the engine in place, and predicting."""

import numbers
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, ClassVar, NamedTuple, TypeAlias

import numpy as np
import scipy.sparse
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import assert_all_finite
from sklearn.utils.validation import check_is_fitted, validate_data

from .. import _native
from .._columns import floats
from .._forms import Arrays, Solved

Floats: TypeAlias = NDArray[np.float64]

_FLOATS = (np.float64, np.float32)


def numbered_names(count: int) -> list[str]:
    """What scikit-learn calls the columns of an array."""
    return [f"x{j}" for j in range(count)]


def matrix(x: Any) -> Any:
    """X as the engine takes it."""
    if isinstance(x, np.ndarray):
        return floats(x)
    if not x.has_canonical_format:
        x = x.copy()
        x.sum_duplicates()
    parts = zip((x.indptr, x.indices, x.data), (np.int64, np.int32, np.float64), strict=True)
    return (*(np.ascontiguousarray(part, dtype=kind) for part, kind in parts), x.shape[1])


def number(name: str, value: Any, least: float = 0.0, most: float = 1e100) -> float:
    if not isinstance(value, numbers.Real) or not least <= float(value) <= most:
        raise ValueError(f"{name} must be a number from {least:g} to {most:g}, not {value!r}")
    return float(value)


def penalties(name: str, values: Any, least: float = 0.0) -> list[float]:
    listed = [number(name, value, least) for value in np.ravel(values).tolist()]
    if not listed:
        raise ValueError(f"{name} is empty")
    return listed


class Planned(NamedTuple):
    """The penalties that will be tried, which decide whether the rows' products keep enough digits."""

    alphas: list[float]
    l1_ratio: float | None = None
    positive: bool = False
    is_search: bool = False


class Problem(NamedTuple):
    """The checked data of one call to `fit`."""

    x: Any
    y: NDArray[Any]
    weights: Floats | None
    intercept: bool
    threads: int | None

    def arrays(self, folds: Floats | None = None) -> Arrays:
        return Arrays(
            matrix(self.x), floats(self.y.reshape(len(self.y), -1)), self.weights, folds, self.intercept, self.threads
        )

    def prepared(
        self, planned: Planned, folds: Floats | None = None, at_hand: _native.Prepared | None = None
    ) -> _native.Prepared:
        if at_hand and at_hand.keeps_digits(*planned):
            return at_hand
        arrays = self.arrays(folds)
        quick = None if at_hand else _native.Prepared.by_rows(arrays)
        return quick if quick and quick.keeps_digits(*planned) else _native.Prepared(arrays)

    def rows(self, chosen: NDArray[np.intp]) -> "Problem":
        return self._replace(
            x=self.x[chosen], y=self.y[chosen], weights=None if self.weights is None else self.weights[chosen]
        )


def _weights(given: Any, rows: int) -> Floats | None:
    if given is None:
        return None
    weights = (
        np.full(rows, given, dtype=np.float64)
        if isinstance(given, numbers.Real)
        else np.array(given, dtype=np.float64, order="C")
    )
    if weights.shape != (rows,):
        raise ValueError(f"sample_weight has shape {weights.shape}, expected {(rows,)}")
    return weights


class LinearEstimator(BaseEstimator):
    _takes_several_outputs: ClassVar[bool] = True
    _takes_sparse: ClassVar[bool] = True

    fit_intercept: bool
    coef_: Floats
    intercept_: float | Floats

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = self._takes_sparse
        tags.target_tags.multi_output = self._takes_several_outputs
        return tags

    def _is_plain(self, x: Any, y: Any) -> bool:
        """Whether the arrays are as scikit-learn's checks would leave them. Those take longer than a small fit."""
        are_floats = type(x) is np.ndarray and type(y) is np.ndarray and x.dtype in _FLOATS and y.dtype in _FLOATS
        y_axes = (1, 2) if self._takes_several_outputs else (1,)
        return are_floats and x.ndim == 2 and y.ndim in y_axes and x.size > 0 and y.size > 0 and len(x) == len(y)

    @contextmanager
    def _checked(self, x: Any, y: Any, sample_weight: Any, *, reset: bool = True) -> Iterator[Problem]:
        for name in ("fit_intercept", "positive"):
            if not isinstance(getattr(self, name, False), bool | np.bool_):
                raise ValueError(f"{name} must be True or False, not {getattr(self, name)!r}")
        if reset and self._is_plain(x, y):
            self.n_features_in_ = x.shape[1]
            self.__dict__.pop("feature_names_in_", None)
        else:
            x, y = self._validated(
                x,
                y,
                reset=reset,
                ensure_all_finite=False,
                y_numeric=isinstance(self, RegressorMixin),
                multi_output=self._takes_several_outputs,
            )
            y = y.toarray() if scipy.sparse.issparse(y) else y
        jobs = getattr(self, "n_jobs", None)
        try:
            yield Problem(
                x, y, _weights(sample_weight, len(y)), bool(self.fit_intercept), jobs if jobs and jobs > 0 else None
            )
        except ValueError:
            # The engine finds NaN as it reads, which saves a pass; users know scikit-learn's message for it.
            assert_all_finite(x, estimator_name=type(self).__name__, input_name="X")
            assert_all_finite(y, input_name="y")
            raise

    def _validated(self, *arrays: Any, **settings: Any) -> Any:
        return validate_data(
            self, *arrays, accept_sparse="csr" if self._takes_sparse else False, dtype=_FLOATS, **settings
        )

    def _linear(self, x: Any) -> Floats:
        """X times the coefficients, plus the intercepts."""
        check_is_fitted(self, "coef_")
        is_plain = type(x) is np.ndarray and x.dtype in _FLOATS and x.ndim == 2 and x.size > 0
        if not is_plain or x.shape[1] != self.coef_.shape[-1] or hasattr(self, "feature_names_in_"):
            x = self._validated(x, reset=False)
        with np.errstate(invalid="ignore"):
            values: Floats = x @ self.coef_.T + self.intercept_
        # Whatever is not finite in X shows in the result, which saves a pass over X.
        if not np.isfinite(values).all():
            assert_all_finite(x, estimator_name=type(self).__name__, input_name="X")
        return values


class LinearModel(RegressorMixin, LinearEstimator):
    def _keep(self, solved: Solved, problem: Problem, *, squeeze: bool = True) -> None:
        """As in scikit-learn, a y of shape (n, 1) keeps its axis in `intercept_`, and in `coef_` unless `squeeze`."""
        intercepts, slopes, endings = solved
        self.coef_ = slopes[0] if problem.y.ndim == 1 or (squeeze and len(slopes) == 1) else slopes
        self.intercept_ = intercepts[0] if problem.y.ndim == 1 or not self.fit_intercept else intercepts
        if not all(converged for converged, _, _ in endings):
            message = "The solver stopped short of the optimum. Scale the columns, or raise alpha."
            warnings.warn(message, ConvergenceWarning, stacklevel=3)

    def predict(self, X: Any) -> Floats:
        """The fitted value of each row of X."""
        return self._linear(X)
