"""scikit-learn's cross-validation splits, as folds that the engine sums in one pass."""

import numbers
from typing import Any, NamedTuple

import numpy as np
from sklearn.model_selection import check_cv

from .. import _native
from ._base import Floats, Planned, Problem


class Errors(NamedTuple):
    # Each by split; then by response, and the last by penalty.
    weights: Floats
    variations: Floats
    squares: Floats


def _as_folds(splits: list[tuple[Any, Any]], rows: int) -> Floats | None:
    """Each row's fold, if the splits hold each row out once and train on all the others."""
    folds = np.full(rows, -1.0)
    for fold, (training, test) in enumerate(splits):
        seen = np.zeros(rows, dtype=bool)
        seen[training] = seen[test] = True
        if len(training) + len(test) != rows or not seen.all() or (folds[test] >= 0).any():
            return None
        folds[test] = fold
    return folds if folds.min() >= 0 else None


class Validator:
    """`whole` is prepared with all the rows. Splits that are no partition, such as a time series', get a pass each."""

    # Each fold has its own sums, so beyond this many they would take too much memory at once.
    _MOST_FOLDS = 100

    def __init__(self, problem: Problem, planned: Planned, cv: Any, groups: Any) -> None:
        rows, splitter, splits = len(problem.y), check_cv(cv), []
        count = splitter.get_n_splits() if cv is None or isinstance(cv, numbers.Integral) else None
        if count is not None and count <= min(rows, self._MOST_FOLDS):
            folds: Floats | None = np.repeat(
                np.arange(count, dtype=np.float64), rows // count + (np.arange(count) < rows % count)
            )
        else:
            indices = np.arange(rows)
            splits = [
                (indices[training], indices[test]) for training, test in splitter.split(problem.x, problem.y, groups)
            ]
            folds = _as_folds(splits, rows) if len(splits) <= self._MOST_FOLDS else None
        if folds is not None and problem.weights is not None and len(np.unique(folds[problem.weights > 0])) == 1:
            raise ValueError("sample_weight is zero in all folds but one")
        self.whole = problem.prepared(planned, folds)
        self._problem, self._planned, self._splits = problem, planned, splits if folds is None else None

    def _apart(self, training: Any, test: Any) -> _native.Prepared:
        folds = np.repeat([0.0, 1.0], [len(test), len(training)])
        return self._problem.rows(np.concatenate([test, training])).prepared(self._planned, folds)

    def errors(self, penalties: list[float], l1_ratio: float | None, positive: bool) -> Errors:
        if self._splits is None:
            folds = self.whole.held_out(penalties, l1_ratio, positive)
        else:
            folds = [self._apart(*split).held_out(penalties, l1_ratio, positive)[0] for split in self._splits]
        folds = [fold for fold in folds if fold[0] > 0]
        weights, variations, squares = (np.array(column) for column in zip(*folds, strict=True))
        return Errors(weights, variations, squares.reshape(len(folds), -1, len(penalties)))
