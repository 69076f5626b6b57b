"""`Ridge` and `RidgeCV`, which minimise RSS + alpha · ‖w‖²."""

from typing import Any

import numpy as np

from .. import _native
from .._forms import Solved
from ._base import Floats, LinearModel, Planned, Problem, penalties
from ._folds import Validator


def _solve_each(prepared: _native.Prepared, alphas: list[float], outputs: int, positive: bool) -> Solved:
    """With one penalty for all outputs, or one for each."""
    if len(alphas) not in (1, outputs):
        raise ValueError(f"Number of targets and number of penalties do not correspond: {len(alphas)} != {outputs}")
    fits = {alpha: prepared.solve(alpha, None, positive) for alpha in set(alphas)}
    chosen = [(fits[alphas[output % len(alphas)]], output) for output in range(outputs)]
    intercepts, slopes = (np.array([fit[part][output] for fit, output in chosen]) for part in (0, 1))
    return intercepts, slopes, [fit[2][output] for fit, output in chosen]


def _outputs(problem: Problem) -> int:
    return problem.y.size // len(problem.y)


class Ridge(LinearModel):
    """Ridge regression. `alpha` may hold one penalty for each output."""

    def __init__(
        self,
        alpha: Any = 1.0,
        *,
        fit_intercept: bool = True,
        copy_X: bool = True,
        max_iter: int | None = None,
        tol: float = 1e-4,
        solver: str = "auto",
        positive: bool = False,
        random_state: Any = None,
    ) -> None:
        self.alpha = alpha
        self.fit_intercept = fit_intercept
        self.copy_X = copy_X
        self.max_iter = max_iter
        self.tol = tol
        self.solver = solver
        self.positive = positive
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> "Ridge":
        """Fits X, which may be sparse, to each column of y."""
        alphas = penalties("alpha", self.alpha)
        with self._checked(X, y, sample_weight) as problem:
            prepared = problem.prepared(Planned(alphas, positive=bool(self.positive)))
            solved = _solve_each(prepared, alphas, _outputs(problem), bool(self.positive))
        self._keep(solved, problem)
        self.n_iter_ = np.array([sweeps for _, sweeps, _ in solved[2]])
        self.solver_ = "plumbfit"
        return self


class RidgeCV(LinearModel):
    """Ridge regression with `alpha_` chosen by exact leave-one-out, or by the splits of `cv`.

    `scoring` may be None, "r2", "neg_mean_squared_error" or "neg_root_mean_squared_error".
    """

    alpha_: float | Floats
    best_score_: float | Floats

    _SCORINGS = (None, "r2", "neg_mean_squared_error", "neg_root_mean_squared_error")

    def __init__(
        self,
        alphas: Any = (0.1, 1.0, 10.0),
        *,
        fit_intercept: bool = True,
        scoring: str | None = None,
        cv: Any = None,
        gcv_mode: str | None = None,
        store_cv_results: bool = False,
        alpha_per_target: bool = False,
    ) -> None:
        self.alphas = alphas
        self.fit_intercept = fit_intercept
        self.scoring = scoring
        self.cv = cv
        self.gcv_mode = gcv_mode
        self.store_cv_results = store_cv_results
        self.alpha_per_target = alpha_per_target

    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None) -> "RidgeCV":
        """Validates every alpha and fits the best. `groups` is for a splitter that takes them."""
        if self.store_cv_results:
            raise ValueError("store_cv_results=True is not supported: errors are summed, and not kept row by row")
        if self.scoring not in self._SCORINGS:
            raise ValueError(f"scoring={self.scoring!r} is not supported; it can be one of {self._SCORINGS}")
        if self.alpha_per_target and self.cv is not None:
            raise ValueError("cv!=None and alpha_per_target=True are incompatible")
        alphas = penalties("alphas", self.alphas, 1e-100 if self.cv is None else 0.0)
        with self._checked(X, y, sample_weight) as problem:
            prepared, scores = (
                self._left_out(problem, alphas) if self.cv is None else self._in_folds(problem, alphas, groups)
            )
            scores = scores if self.alpha_per_target else scores.mean(axis=0, keepdims=True)
            best = np.nan_to_num(scores, nan=-np.inf).argmax(axis=1)
            chosen = [alphas[index] for index in best]
            prepared = problem.prepared(Planned(chosen), at_hand=prepared)
            self._keep(_solve_each(prepared, chosen, _outputs(problem), False), problem)
        best_scores = scores[np.arange(len(best)), best]
        self.alpha_, self.best_score_ = (
            (chosen[0], float(best_scores[0])) if len(best) == 1 else (np.array(chosen), best_scores)
        )
        return self

    def _scores(self, squares: Floats, weights: Any, variations: Any) -> Floats:
        if self.scoring == "r2" or (self.scoring is None and self.cv is not None):
            # As in `r2_score`, a constant response scores 0.
            return np.where(np.isnan(variations), 0.0, 1 - squares / variations)
        means: Floats = squares / weights
        return -np.sqrt(means) if self.scoring == "neg_root_mean_squared_error" else -means

    def _left_out(self, problem: Problem, alphas: list[float]) -> tuple[_native.Prepared, Floats]:
        """The scores by output and alpha."""
        prepared = problem.prepared(Planned(alphas, is_search=True))
        squares = np.reshape(prepared.leave_one_out(problem.arrays(), alphas), (-1, len(alphas)))
        weight, variations = prepared.variations()
        return prepared, self._scores(
            squares, len(problem.y) if self.scoring is None else weight, np.array(variations)[:, None]
        )

    def _in_folds(self, problem: Problem, alphas: list[float], groups: Any) -> tuple[_native.Prepared, Floats]:
        validator = Validator(problem, Planned(alphas, is_search=True), self.cv, groups)
        weights, variations, squares = validator.errors(alphas, None, False)
        return validator.whole, self._scores(squares, weights[:, None, None], variations[:, :, None]).mean(axis=0)
