"""The lasso and the elastic net, which minimise RSS / 2N + alpha · (r · ‖w‖₁ + (1 − r)/2 · ‖w‖²)."""

import numbers
from typing import Any

import numpy as np
import scipy.sparse
from sklearn.utils.validation import check_is_fitted

from .. import _native
from ._base import Floats, LinearModel, Planned, Problem, number, penalties
from ._folds import Validator


class _Descent(LinearModel):
    positive: bool
    l1_ratio: Any
    n_iter_: int | list[int]

    def _solve(self, problem: Problem, alpha: float, l1_ratio: float, at_hand: _native.Prepared | None = None) -> None:
        prepared = problem.prepared(Planned([alpha], l1_ratio, bool(self.positive)), at_hand=at_hand)
        solved = prepared.solve(alpha, l1_ratio, bool(self.positive))
        self._keep(solved, problem)
        sweeps, gaps = (
            [sweeps for _, sweeps, _ in solved[2]],
            np.array([gap for _, _, gap in solved[2]]) / prepared.variations()[0],
        )
        self.n_iter_, self.dual_gap_ = (sweeps[0], gaps[0]) if len(sweeps) == 1 else (sweeps, gaps)


class ElasticNet(_Descent):
    """The elastic net, solved until its duality gap is negligible."""

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        l1_ratio: float = 0.5,
        fit_intercept: bool = True,
        precompute: Any = False,
        max_iter: int = 1000,
        copy_X: bool = True,
        tol: float = 1e-4,
        warm_start: bool = False,
        positive: bool = False,
        random_state: Any = None,
        selection: str = "cyclic",
    ) -> None:
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.fit_intercept = fit_intercept
        self.precompute = precompute
        self.max_iter = max_iter
        self.copy_X = copy_X
        self.tol = tol
        self.warm_start = warm_start
        self.positive = positive
        self.random_state = random_state
        self.selection = selection

    def fit(self, X: Any, y: Any, sample_weight: Any = None, check_input: bool = True) -> "ElasticNet":
        """Fits X, which may be sparse, to each column of y. The input is always checked."""
        alpha, l1_ratio = number("alpha", self.alpha), number("l1_ratio", self.l1_ratio, most=1.0)
        with self._checked(X, y, sample_weight) as problem:
            self._solve(problem, alpha, l1_ratio)
        return self

    @property
    def sparse_coef_(self) -> Any:
        """`coef_` as a sparse matrix."""
        check_is_fitted(self, "coef_")
        return scipy.sparse.csr_matrix(self.coef_)


class Lasso(ElasticNet):
    """The lasso, solved until its duality gap is negligible."""

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        fit_intercept: bool = True,
        precompute: Any = False,
        copy_X: bool = True,
        max_iter: int = 1000,
        tol: float = 1e-4,
        warm_start: bool = False,
        positive: bool = False,
        random_state: Any = None,
        selection: str = "cyclic",
    ) -> None:
        super().__init__(
            alpha,
            l1_ratio=1.0,
            fit_intercept=fit_intercept,
            precompute=precompute,
            max_iter=max_iter,
            copy_X=copy_X,
            tol=tol,
            warm_start=warm_start,
            positive=positive,
            random_state=random_state,
            selection=selection,
        )


class _Validated(_Descent):
    _takes_several_outputs = False

    def __init__(
        self,
        *,
        eps: float = 1e-3,
        alphas: Any = 100,
        fit_intercept: bool = True,
        precompute: Any = "auto",
        max_iter: int = 1000,
        tol: float = 1e-4,
        copy_X: bool = True,
        cv: Any = None,
        verbose: Any = False,
        n_jobs: int | None = None,
        positive: bool = False,
        random_state: Any = None,
        selection: str = "cyclic",
    ) -> None:
        self.eps = eps
        self.alphas = alphas
        self.fit_intercept = fit_intercept
        self.precompute = precompute
        self.max_iter = max_iter
        self.tol = tol
        self.copy_X = copy_X
        self.cv = cv
        self.verbose = verbose
        self.n_jobs = n_jobs
        self.positive = positive
        self.random_state = random_state
        self.selection = selection

    def _grid(self, prepared: _native.Prepared, l1_ratio: float) -> Floats:
        if not isinstance(self.alphas, numbers.Integral):
            return np.sort(penalties("alphas", self.alphas))[::-1]
        if l1_ratio == 0:
            raise ValueError("with l1_ratio=0 there is no greatest useful alpha to start a grid from; give alphas")
        count, top = int(number("alphas", self.alphas, 1, 10_000)), prepared.top_penalty(bool(self.positive)) / l1_ratio
        return (
            np.geomspace(top, top * number("eps", self.eps, 1e-100, 1.0), count) if top > 0 else np.full(count, 1e-15)
        )

    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None) -> Any:
        """Validates every alpha and fits the best. `groups` is for a splitter that takes them."""
        ratios = [number("l1_ratio", ratio, most=1.0) for ratio in np.ravel(self.l1_ratio).tolist()]
        with self._checked(X, y, sample_weight) as problem:
            given = [] if isinstance(self.alphas, numbers.Integral) else penalties("alphas", self.alphas)
            planned = Planned(given, min(ratios), bool(self.positive), is_search=True)
            validator = Validator(problem, planned, self.cv, groups)
            grids = np.array([self._grid(validator.whole, ratio) for ratio in ratios])
            errors = [
                validator.errors(grid.tolist(), ratio, bool(self.positive))
                for grid, ratio in zip(grids, ratios, strict=True)
            ]
            paths = np.array([squares[:, 0].T / weights for weights, _, squares in errors])
            ratio, step = np.unravel_index(paths.mean(axis=2).argmin(), grids.shape)
            self.alpha_, self.l1_ratio_ = float(grids[ratio, step]), ratios[ratio]
            self._solve(problem, self.alpha_, self.l1_ratio_, validator.whole)
        self.alphas_ = grids if len(ratios) > 1 and isinstance(self.alphas, numbers.Integral) else grids[0]
        self.mse_path_ = np.squeeze(paths)
        return self


class LassoCV(_Validated):
    """The lasso with `alpha_` chosen by the splits of `cv`, all from one pass over X."""

    l1_ratio = 1.0


class ElasticNetCV(_Validated):
    """The elastic net with `alpha_` and `l1_ratio_` chosen by the splits of `cv`, all from one pass over X."""

    def __init__(
        self,
        *,
        l1_ratio: Any = 0.5,
        eps: float = 1e-3,
        alphas: Any = 100,
        fit_intercept: bool = True,
        precompute: Any = "auto",
        max_iter: int = 1000,
        tol: float = 1e-4,
        cv: Any = None,
        copy_X: bool = True,
        verbose: Any = 0,
        n_jobs: int | None = None,
        positive: bool = False,
        random_state: Any = None,
        selection: str = "cyclic",
    ) -> None:
        self.l1_ratio = l1_ratio
        super().__init__(
            eps=eps,
            alphas=alphas,
            fit_intercept=fit_intercept,
            precompute=precompute,
            max_iter=max_iter,
            tol=tol,
            copy_X=copy_X,
            cv=cv,
            verbose=verbose,
            n_jobs=n_jobs,
            positive=positive,
            random_state=random_state,
            selection=selection,
        )
