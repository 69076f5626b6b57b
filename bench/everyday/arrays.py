"""Fits to data in memory."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import plumbfit
import plumbfit.sklearn
import scipy.sparse
import tables
from sklearn import linear_model

from .job import Job, job


def least_squares(x: Any, y: Any, digits: int = 6, **options: Any) -> Job:
    import sklearnex.linear_model

    peers = {"intelex": sklearnex.linear_model.LinearRegression, "Ridge": lambda: linear_model.Ridge(1e-12)}
    fits = {name: lambda make=make: make().fit(x, y, **options).coef_ for name, make in peers.items()}
    return Job(lambda: plumbfit.sklearn.LinearRegression().fit(x, y, **options).coef_, fits, digits=digits)


@job("fit: 20M × 1", 20_000_000, 1)
@job("fit: 20M × 2", 20_000_000, 2)
@job("fit: 20M × 3", 20_000_000, 3)
@job("fit: 2M × 30", 2_000_000, 30)
@job("fit: 200k × 300", 200_000, 300)
@job("fit: 20k × 3,000", 20_000, 3_000)
@job("fit: 100 × 3", 100, 3)
@job("fit: 5,000 × 30", 5_000, 30)
@job("fit: 2,000 × 300", 2_000, 300)
def shape(rows: int, columns: int) -> Job:
    return least_squares(*tables.regression(rows, columns, seed=5))


@job("fit: 2M × 40 in f32", lambda x: x.astype(np.float32), 2)
@job("fit: 2M × 40 in Fortran order", np.asfortranarray, 6)
@job("fit: 2M × 40 in pandas", lambda x: pd.DataFrame(x).add_prefix("x"), 6)
def layout(convert: Callable[[Any], Any], digits: int) -> Job:
    x, y = tables.regression(2_000_000, 40, seed=6)
    return least_squares(convert(x), y.astype(np.float32 if digits < 6 else np.float64), digits)


@job("fit: 2M × 40 with weights")
def weighted() -> Job:
    return least_squares(*tables.regression(2_000_000, 40), sample_weight=np.linspace(0.5, 2, 2_000_000))


@job("fit: 200k × 50 to 500 outputs")
def outputs() -> Job:
    x, random = tables.regression(200_000, 50)[0], np.random.default_rng(1)
    return least_squares(x, x @ random.normal(size=(50, 500)) + 300 * random.normal(size=(200_000, 500)))


@job("fit: sparse 1M × 1,000, 10 in a row")
def sparse() -> Job:
    random = np.random.default_rng(2)
    x = scipy.sparse.random_array((1_000_000, 1_000), density=0.01, format="csr", rng=random)
    y = x @ random.normal(size=1_000) + random.normal(size=1_000_000)
    peers = {"scikit-learn": lambda: linear_model.LinearRegression().fit(x, y).coef_}
    return Job(lambda: plumbfit.sklearn.LinearRegression().fit(x, y).coef_, peers, digits=4)


@job("exact kernel: 1M × 40, a perfect fit", lambda x, y: (x, x.sum(axis=1)))
@job("exact kernel: 1M × 40, a redundant column", lambda x, y: (np.column_stack([x, x[:, 0] + x[:, 1]]), y))
@job("exact kernel: 100k × 400, a redundant column", lambda x, y: (np.tile(x.reshape(-1, 400), 2)[:, :401], y[::10]))
@job("exact kernel: 1M rows at degree 8", lambda x, y: (np.vander(x[:, 0] / x[:, 0].max() + 1, 9)[:, :-1], y))
def exact(change: Callable[[Any, Any], Any]) -> Job:
    x, y = (np.ascontiguousarray(array) for array in change(*tables.regression(1_000_000, 40)))
    ours, theirs = plumbfit.sklearn.LinearRegression, linear_model.LinearRegression
    return Job(lambda: ours().fit(x, y), {"scikit-learn": lambda: theirs().fit(x, y)}, lambda fit: fit.score(x, y), 2)


@job("logistic: 200k × 20 to 5 classes", 200_000, 20, 5)
@job("logistic: 20k × 100 to 50 classes", 20_000, 100, 50)
@job("logistic: 1,000 × 10", 1_000, 10, 2)
def logistic(rows: int, columns: int, classes: int) -> Job:
    import sklearnex.linear_model

    random = np.random.default_rng(3)
    x = random.normal(size=(rows, columns))
    y = np.argmax(x @ random.normal(0, 0.4, (columns, classes)) + random.gumbel(size=(rows, classes)), axis=1)
    peers = {"scikit-learn": linear_model.LogisticRegression, "intelex": sklearnex.linear_model.LogisticRegression}
    fits = {name: lambda make=make: make(tol=1e-6, max_iter=1_000).fit(x, y).coef_ for name, make in peers.items()}
    return Job(lambda: plumbfit.sklearn.LogisticRegression().fit(x, y).coef_, fits, digits=3)


@job("lasso: 300 × 5,000, one penalty", 300, 5_000, 0.08)
@job("lasso: 500 × 20, one penalty", 500, 20, 0.08)
@job("lasso: 3,000 × 3,000, keeping half", 3_000, 3_000, 0.01)
def lasso(rows: int, columns: int, alpha: float) -> Job:
    random = np.random.default_rng(4)
    x = random.normal(size=(rows, columns))
    y = x[:, :10].sum(axis=1) + random.normal(size=rows)
    peers = {"scikit-learn": lambda: linear_model.Lasso(alpha, tol=1e-8).fit(x, y).coef_}
    return Job(lambda: plumbfit.sklearn.Lasso(alpha).fit(x, y).coef_, peers, digits=5)


@job("lasso: 200 × 10,000, 5 folds", "LassoCV", 200, 10_000, {"cv": 5}, {"n_jobs": -1})
@job("elastic net: 3,000 × 60, 5 folds", "ElasticNetCV", 3_000, 60, {"cv": 5}, {})
@job("ridge: 500 × 20,000, one penalty", "Ridge", 500, 20_000, {}, {})
@job("ridge: 2,000 × 40, leave-one-out", "RidgeCV", 2_000, 40, {"alphas": np.geomspace(1e-2, 1e3, 20)}, {})
@job("ridge: 3,000 × 5,000, leave-one-out", "RidgeCV", 3_000, 5_000, {}, {})
@job("fit: 1,000 × 1,000", "LinearRegression", 1_000, 1_000, {}, {})
@job("fit: 300 × 900", "LinearRegression", 300, 900, {}, {})
@job("ridge: 80 × 700, leave-one-out", "RidgeCV", 80, 700, {}, {})
@job("lasso: 120 × 600, 5 folds", "LassoCV", 120, 600, {"cv": 5}, {"n_jobs": -1})
@job("Bayes: 700 × 700", "BayesianRidge", 700, 700, {}, {})
@job("Bayes: 3,000 × 200", "BayesianRidge", 3_000, 200, {}, {})
def penalized(model: str, rows: int, columns: int, settings: dict[str, Any], theirs: dict[str, Any]) -> Job:
    random = np.random.default_rng(7)
    x = random.normal(size=(rows, columns))
    y = x[:, :10].sum(axis=1) + random.normal(size=rows)
    peers = {"scikit-learn": lambda: getattr(linear_model, model)(**settings, **theirs).fit(x, y).coef_}
    return Job(lambda: getattr(plumbfit.sklearn, model)(**settings).fit(x, y).coef_, peers, digits=2)


@job("ridge: 3,000 × 4,000 to 50 outputs", 3_000, 4_000, 50)
@job("ridge: 5,000 × 1,000 to 1,000 outputs", 5_000, 1_000, 1_000)
def ridge_to_many(rows: int, columns: int, outputs: int) -> Job:
    random = np.random.default_rng(9)
    x = random.normal(size=(rows, columns))
    y = x[:, :10] @ random.normal(size=(10, outputs)) + random.normal(size=(rows, outputs))
    peers = {"scikit-learn": lambda: linear_model.Ridge().fit(x, y).coef_}
    return Job(lambda: plumbfit.sklearn.Ridge().fit(x, y).coef_, peers)


@job("lasso: sparse 50k × 20,000, 40 in a row", "Lasso", {"alpha": 1e-4}, 1e-6)
@job("ridge: sparse 50k × 20,000, 40 in a row", "Ridge", {}, 1e-6)
@job("logistic: sparse 50k × 20,000, 40 in a row", "LogisticRegression", {"max_iter": 1_000}, 1e-8)
def sparse_and_wide(model: str, settings: dict[str, Any], tolerance: float) -> Job:
    random = np.random.default_rng(8)
    x = scipy.sparse.random_array((50_000, 20_000), density=0.002, format="csr", rng=random)
    y = x @ (random.normal(size=20_000) * (random.random(20_000) < 0.1)) + 0.5 * random.normal(size=50_000)
    y = y > 0 if model == "LogisticRegression" else y
    peers = {"scikit-learn": lambda: getattr(linear_model, model)(**settings, tol=tolerance).fit(x, y).coef_}
    return Job(lambda: getattr(plumbfit.sklearn, model)(**settings).fit(x, y).coef_, peers, digits=3)


@job("formula: 200 × 4 and a factor", 200, "ols", {})
@job("formula: 1M × 4 and a factor, hc3", 1_000_000, "ols", {"se": "hc3"})
@job("formula: 1M × 4 and a factor, logistic", 1_000_000, "logit", {"method": "logistic"})
def formula(rows: int, model: str, options: dict[str, str]) -> Job:
    import statsmodels.formula.api as smf

    frame, text = tables.with_factors(rows, 4, [8]).to_pandas(), "y ~ f0 + x0 + x1 + x2 + x3"
    frame["y"] = (frame.y > frame.y.median()).astype(int) if model == "logit" else frame.y
    keywords = {"disp": 0} if model == "logit" else {"cov_type": options.get("se", "nonrobust")}
    peers = {"statsmodels": lambda: getattr(smf, model)(text, frame).fit(**keywords).bse}
    return Job(lambda: plumbfit.fit(text, frame, **options).coefficients["std_error"], peers)
