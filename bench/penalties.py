"""Penalties, validation and bases, mostly on 500,000 × 90, against the fastest peer that gives the same answer."""

import json
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import plumbfit
import plumbfit.sklearn as ours
import tables
from harness import HERE, PLUMB, RSCRIPT, against, best_time, check_agreement, run, run_measured, seconds
from sklearn import linear_model as sklearn
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures
from sklearnex import linear_model as intelex

FOLDS = 10
RIDGE_PENALTIES = np.geomspace(1e8, 1e-1, 50)


def row(name: str, mine: float, peers: dict[str, float]) -> dict[str, str]:
    listed = "; ".join(f"{peer} {seconds(time)}" for peer, time in sorted(peers.items(), key=lambda item: item[1]))
    return {"work": name, "plumbfit": seconds(mine), "peers": listed, "ratio": f"{min(peers.values()) / mine:.1f}×"}


def compare(
    name: str, mine: Callable[[], Any], peers: dict[str, Callable[[], Any]], glmnet: Any = None
) -> dict[str, str]:
    """Each callable returns its coefficients."""
    time, want = best_time(mine)
    times = {}
    for peer, work in peers.items():
        times[peer], got = best_time(work)
        check_agreement(f"{peer} on {name}", want, got, digits=3)
    if glmnet is not None:
        times["glmnet"] = glmnet["seconds"]
        check_agreement(f"glmnet on {name}", want, glmnet["estimate"], digits=3)
    return row(name, time, times)


def run_glmnet(x: np.ndarray, y: np.ndarray, mixture: int, penalties: np.ndarray) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "numbers"
        np.concatenate([[*x.shape, FOLDS, mixture, len(penalties)], penalties, y, x.ravel("F")]).tofile(path)
        return json.loads(run(RSCRIPT, HERE / "peers/glmnet.R", path))


def ridge_in_folds(name: str, x: np.ndarray, y: np.ndarray) -> dict[str, str]:
    settings = {"cv": FOLDS, "scoring": "neg_mean_squared_error"}
    search = GridSearchCV(intelex.Ridge(), {"alpha": RIDGE_PENALTIES}, **settings)
    # glmnet divides its ridge penalty by the response's standard deviation, and RSS by the number of rows.
    glmnet = run_glmnet(x, y, 0, RIDGE_PENALTIES * y.std() / len(y))
    peers = {"intelex": lambda: search.fit(x, y).best_estimator_.coef_}
    return compare(name, lambda: ours.RidgeCV(RIDGE_PENALTIES, **settings).fit(x, y).coef_, peers, glmnet)


def ridge_left_out(name: str, x: np.ndarray, y: np.ndarray) -> dict[str, str]:
    peers = {"scikit-learn": lambda: sklearn.RidgeCV(RIDGE_PENALTIES).fit(x, y).coef_}
    return compare(name, lambda: ours.RidgeCV(RIDGE_PENALTIES).fit(x, y).coef_, peers)


def lasso_in_folds(name: str, x: np.ndarray, y: np.ndarray) -> dict[str, str]:
    glmnet = run_glmnet(x, y, 1, ours.LassoCV(cv=FOLDS).fit(x, y).alphas_)
    peers = {"scikit-learn": lambda: sklearn.LassoCV(cv=FOLDS, n_jobs=-1).fit(x, y).coef_}
    return compare(name, lambda: ours.LassoCV(cv=FOLDS).fit(x, y).coef_, peers, glmnet)


def bayes(name: str, x: np.ndarray, y: np.ndarray) -> dict[str, str]:
    peers = {"scikit-learn": lambda: sklearn.BayesianRidge().fit(x, y).coef_}
    return compare(name, lambda: ours.BayesianRidge().fit(x, y).coef_, peers)


def products(name: str, x: np.ndarray, y: np.ndarray) -> dict[str, str]:
    x = np.ascontiguousarray(x[:, :20])
    columns = {f"x{j}": column for j, column in enumerate(x.T)} | {"y": y}

    def expanded(model: Any) -> Callable[[], Any]:
        return lambda: make_pipeline(PolynomialFeatures(2, include_bias=False), model).fit(x, y)[-1].coef_

    peers = {
        "intelex": expanded(intelex.LinearRegression()),
        "scikit-learn": expanded(sklearn.Ridge(1e-12, solver="cholesky", copy_X=False)),
    }
    return compare(name, lambda: plumbfit.fit("y ~ poly(., 2)", columns).coefficients["estimate"][1:], peers)


CASES = {
    "Ridge, 10 folds, 50 penalties": ridge_in_folds,
    "Ridge, leave-one-out, 50 penalties": ridge_left_out,
    "Lasso, 10 folds, 100 penalties": lasso_in_folds,
    "Bayesian regression": bayes,
    "All products up to degree 2 of 20 columns": products,
}


def wide_lassos(only: str) -> Iterator[dict[str, str]]:
    """The smallest penalties keep as many columns as there are rows, which is the lasso's hardest case."""
    for height, width in [(200, 10_000), (500, 5_000), (1_000, 2_000), (3_000, 6_000)]:
        if only in (name := f"{height:,} × {width:,}"):
            random = np.random.default_rng(0)
            x = random.standard_normal((height, width))
            y = x[:, :10].sum(axis=1) + random.standard_normal(height)
            time, fit = best_time(partial(ours.LassoCV(cv=FOLDS).fit, x, y))
            # glmnet stops early here, so the conditions of the optimum are the check, and its distance is shown.
            pull = x.T @ (y - fit.predict(x)) / (height * fit.alpha_)
            check_agreement(
                f"the optimum of {name}", np.where(fit.coef_, np.sign(fit.coef_), pull.clip(-1, 1)), pull, 9
            )
            glmnet = run_glmnet(x, y, 1, fit.alphas_)
            distance = np.linalg.norm(glmnet["estimate"] - fit.coef_) / np.linalg.norm(fit.coef_)
            yield (
                {"wide lasso": name}
                | against(time, {"glmnet": glmnet["seconds"]})
                | {"glmnet's error": f"{distance:.0e}"}
            )


def from_files(only: str) -> Iterator[dict[str, str]]:
    wide = tables.csv("wide", lambda: tables.numbers(200, 50_000))
    for path, shape, methods in [
        (tables.song(), "515,345 × 90", ["ols", "ridge", "lasso", "bayes"]),
        (wide, "200 × 50,000", ["ridge", "lasso", "bayes"]),
    ]:
        for method in methods if only in f"CSV, {shape}" else []:
            command = [PLUMB, "fit", "y ~ .", path, "--method", method]
            time, memory = best_time(lambda command=command: run(*command))[0], run_measured(*command).megabytes
            yield {
                "file": f"CSV, {shape}",
                "method, with its default search": method,
                "plumb": seconds(time),
                "memory": f"{memory:.0f} MB",
            }


def rows(only: str) -> Iterator[dict[str, str]]:
    if not sys.warnoptions:
        warnings.simplefilter("ignore")
    x, y = tables.regression(500_000, 90)
    yield from (case(name, x, y) for name, case in CASES.items() if only in name)
    yield from wide_lassos(only)
    yield from from_files(only)
