"""`SGDRegressor`, `Perceptron` and `LogisticRegression`, which go through the rows in memory that grows with p."""

import json
import numbers
import warnings
from typing import Any, ClassVar

import numpy as np
import scipy.sparse
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets

from .. import _native
from ._base import Floats, LinearEstimator, LinearModel, Problem, number


class _Learning(LinearEstimator):
    _takes_several_outputs = False
    # The parameters that would change the objective, with the values that are supported.
    _supported: ClassVar[dict[str, tuple[Any, ...]]]
    _stopped_short: ClassVar[str]

    max_iter: int
    tol: float | None
    random_state: Any
    _learner: _native.Learner

    def _schedule(self) -> dict[str, Any]:
        for name, values in self._supported.items():
            if getattr(self, name) not in values:
                raise ValueError(f"{name}={getattr(self, name)!r} is not supported; use {values[0]!r}")
        if not isinstance(self.max_iter, numbers.Integral) or self.max_iter < 1:
            raise ValueError(f"max_iter must be a whole number from 1, not {self.max_iter!r}")
        seed = int(check_random_state(self.random_state).randint(2**31)) if getattr(self, "shuffle", False) else None
        tolerance = 0.0 if self.tol is None else number("tol", self.tol)
        return {"epochs": int(self.max_iter), "tolerance": tolerance, "shuffle": seed}

    def _learn(self, problem: Problem, task: dict[str, Any], *, update: bool) -> None:
        x = np.ascontiguousarray(problem.x, dtype=np.float64) if isinstance(problem.x, np.ndarray) else problem.x
        arrays = problem._replace(x=x, y=np.ascontiguousarray(problem.y, dtype=np.float64)).arrays()
        start = self._learner if update and hasattr(self, "_learner") else _native.Learner()
        self._learner = start.learn(arrays, json.dumps(task), json.dumps(self._schedule()), update)
        self.intercept_, self.coef_, [(converged, epochs, _)] = self._learner.solved()
        self.n_iter_: Any = epochs
        if not (converged or update or self.tol is None):
            warnings.warn(self._stopped_short, ConvergenceWarning, stacklevel=3)


class SGDRegressor(_Learning, LinearModel):
    """Least squares or ridge by stochastic gradient descent. It scales the columns and chooses its own steps."""

    _supported: ClassVar = {"loss": ("squared_error",), "penalty": ("l2", None), "early_stopping": (False,)}
    _stopped_short = "The loss had not settled after max_iter epochs. Raise max_iter."

    def __init__(
        self,
        loss: str = "squared_error",
        *,
        penalty: str | None = "l2",
        alpha: float = 0.0001,
        l1_ratio: float = 0.15,
        fit_intercept: bool = True,
        max_iter: int = 1000,
        tol: float | None = 1e-3,
        shuffle: bool = True,
        verbose: int = 0,
        epsilon: float = 0.1,
        random_state: Any = None,
        learning_rate: str = "invscaling",
        eta0: float = 0.01,
        power_t: float = 0.25,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        n_iter_no_change: int = 5,
        warm_start: bool = False,
        average: bool | int = False,
    ) -> None:
        self.loss = loss
        self.penalty = penalty
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.fit_intercept = fit_intercept
        self.max_iter = max_iter
        self.tol = tol
        self.shuffle = shuffle
        self.verbose = verbose
        self.epsilon = epsilon
        self.random_state = random_state
        self.learning_rate = learning_rate
        self.eta0 = eta0
        self.power_t = power_t
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.n_iter_no_change = n_iter_no_change
        self.warm_start = warm_start
        self.average = average

    def _fit(self, x: Any, y: Any, sample_weight: Any, *, update: bool) -> "SGDRegressor":
        alpha = number("alpha", self.alpha) if self.penalty else 0.0
        with self._checked(x, y, sample_weight, reset=not (update and hasattr(self, "coef_"))) as problem:
            self._learn(problem, {"sgd": {"alpha": alpha}}, update=update)
        self.coef_ = self.coef_[0]
        return self

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> "SGDRegressor":
        """Descends from zero until the loss settles."""
        return self._fit(X, y, sample_weight, update=False)

    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> "SGDRegressor":
        """Makes one pass over these rows, from where it was."""
        return self._fit(X, y, sample_weight, update=True)


class _Classifier(ClassifierMixin, _Learning):
    class_weight: Any

    def _coded(self, problem: Problem, classes: Any) -> Problem:
        """With each row's class as its index among `classes`, or among those that occur, and weighted by it."""
        check_classification_targets(problem.y)
        self.classes_: NDArray[Any] = np.unique(problem.y if classes is None else classes)
        if len(self.classes_) < 2:
            raise ValueError(f"a classifier needs two classes or more, but y has only one class: {self.classes_[0]}")
        codes = np.searchsorted(self.classes_, problem.y).clip(max=len(self.classes_) - 1)
        if classes is not None and (self.classes_[codes] != problem.y).any():
            raise ValueError("y has a class that is not among `classes`")
        weights = problem.weights
        if self.class_weight is not None:
            shares = compute_class_weight(self.class_weight, classes=self.classes_, y=problem.y, sample_weight=weights)
            weights = shares[codes] * (1.0 if weights is None else weights)
        return problem._replace(y=codes, weights=weights)

    def decision_function(self, X: Any) -> Floats:
        """Each row's score for each class; with two classes, for the second."""
        scores = self._linear(X)
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def predict(self, X: Any) -> NDArray[Any]:
        """The class with the greatest score."""
        scores = self.decision_function(X)
        return self.classes_[(scores > 0).astype(np.intp) if scores.ndim == 1 else scores.argmax(axis=1)]


class Perceptron(_Classifier):
    """The perceptron on scaled columns. It stops at a pass without a mistake, and otherwise averages its weights."""

    _supported: ClassVar = {"penalty": (None,), "early_stopping": (False,)}
    _stopped_short = "No pass was free of mistakes, so the weights are averaged. The classes may not be separable."

    def __init__(
        self,
        *,
        penalty: str | None = None,
        alpha: float = 0.0001,
        l1_ratio: float = 0.15,
        fit_intercept: bool = True,
        max_iter: int = 1000,
        tol: float | None = 1e-3,
        shuffle: bool = True,
        verbose: int = 0,
        eta0: float = 1.0,
        n_jobs: int | None = None,
        random_state: Any = 0,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        n_iter_no_change: int = 5,
        class_weight: Any = None,
        warm_start: bool = False,
    ) -> None:
        self.penalty = penalty
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.fit_intercept = fit_intercept
        self.max_iter = max_iter
        self.tol = tol
        self.shuffle = shuffle
        self.verbose = verbose
        self.eta0 = eta0
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.n_iter_no_change = n_iter_no_change
        self.class_weight = class_weight
        self.warm_start = warm_start

    def _fit(self, x: Any, y: Any, sample_weight: Any, classes: Any) -> "Perceptron":
        update = classes is not None
        with self._checked(x, y, sample_weight, reset=not (update and hasattr(self, "coef_"))) as problem:
            coded = self._coded(problem, classes)
            self._learn(coded, {"perceptron": {"classes": len(self.classes_)}}, update=update)
        return self

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> "Perceptron":
        """Corrects mistakes from zero weights on. More than two classes go one against the rest."""
        return self._fit(X, y, sample_weight, None)

    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> "Perceptron":
        """Makes one pass over these rows, from where it was. The first call needs all the `classes`."""
        known = getattr(self, "classes_", classes)
        if known is None:
            raise ValueError("classes must be passed on the first call to partial_fit.")
        if classes is not None and not np.array_equal(np.unique(classes), np.unique(known)):
            raise ValueError(f"classes={classes!r} is not the same as on the last call to partial_fit: {known!r}")
        if self.class_weight == "balanced":
            raise ValueError("class_weight='balanced' needs all the rows at once; give partial_fit the weights")
        return self._fit(X, y, sample_weight, known)


def _with_column(x: Any, value: float) -> Any:
    column = np.full((x.shape[0], 1), value)
    return np.hstack([x, column]) if isinstance(x, np.ndarray) else scipy.sparse.hstack([x, column], format="csr")


class LogisticRegression(_Classifier):
    """Minimises -log L + ‖w‖² / 2C, and is multinomial for more than two classes."""

    _supported: ClassVar = {"penalty": ("deprecated", "l2", None), "l1_ratio": (0.0, None)}
    _stopped_short = "The solver stopped short of the optimum. If the classes are separable, lower C."

    def __init__(
        self,
        penalty: str | None = "deprecated",
        *,
        C: float = 1.0,
        l1_ratio: float | None = 0.0,
        dual: bool = False,
        tol: float = 1e-4,
        fit_intercept: bool = True,
        intercept_scaling: float = 1,
        class_weight: Any = None,
        random_state: Any = None,
        solver: str = "lbfgs",
        max_iter: int = 100,
        verbose: int = 0,
        warm_start: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        self.penalty = penalty
        self.C = C
        self.l1_ratio = l1_ratio
        self.dual = dual
        self.tol = tol
        self.fit_intercept = fit_intercept
        self.intercept_scaling = intercept_scaling
        self.class_weight = class_weight
        self.random_state = random_state
        self.solver = solver
        self.max_iter = max_iter
        self.verbose = verbose
        self.warm_start = warm_start
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> "LogisticRegression":
        """Solves to the optimum, whatever the columns' units."""
        penalty = 1 / number("C", self.C, 1e-100, np.inf) if self.penalty else 0.0
        # liblinear's intercept is the slope of one more column, and so has a penalty.
        height = number("intercept_scaling", self.intercept_scaling, 1e-100) if self.solver == "liblinear" else None
        with self._checked(X, y, sample_weight) as problem:
            coded = self._coded(problem, None)
            if height and self.fit_intercept:
                coded = coded._replace(x=_with_column(coded.x, height), intercept=False)
            self._learn(coded, {"logistic": {"classes": len(self.classes_), "penalty": penalty}}, update=False)
        if height and self.fit_intercept:
            self.coef_, self.intercept_ = self.coef_[:, :-1], height * self.coef_[:, -1]
        self.n_iter_ = np.array([self.n_iter_])
        return self

    def _gaps(self, x: Any) -> Floats:
        """Each score less its row's greatest. Classes come first, since NumPy is slow along a short last axis."""
        scores = self.decision_function(x)
        gaps: Floats = np.stack([np.zeros_like(scores), scores]) if scores.ndim == 1 else scores.T.copy()
        gaps -= gaps.max(axis=0)
        return gaps

    def predict_log_proba(self, X: Any) -> Floats:
        """The log of each class's probability, a row for each row of X."""
        gaps = self._gaps(X)
        logs: Floats = np.subtract(gaps.T, np.log(np.exp(gaps).sum(axis=0))[:, None], order="C")
        return logs

    def predict_proba(self, X: Any) -> Floats:
        """Each class's probability, a row for each row of X."""
        shares = self._gaps(X)
        np.exp(shares, out=shares)
        shares /= shares.sum(axis=0)
        return shares.T.copy()
