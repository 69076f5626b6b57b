"""Predictions, scores and a formula's columns."""

import json
import warnings
from typing import Any

import numpy as np
import plumbfit
import plumbfit.sklearn
import polars as pl
import scipy.stats
import tables
from harness import PLUMB, WORK, run
from sklearn import linear_model, preprocessing

from .job import Job, job

OURS, THEIRS, MODEL = WORK / "ours.csv", WORK / "theirs.csv", WORK / "model.json"


def linear(fit: plumbfit.Fit) -> pl.Expr:
    first, *rest = fit.to_dict()["coefficients"]
    return sum((pl.col(row["name"]) * row["estimate"] for row in rest), pl.lit(first["estimate"])).alias("prediction")


def with_bounds(fit: plumbfit.Fit, frame: pl.DataFrame) -> pl.DataFrame:
    x, covariance = frame.select(pl.lit(1.0), "^x.*$").to_numpy(), fit.covariance
    middle = x @ [row["estimate"] for row in fit.to_dict()["coefficients"]]
    variance = np.einsum("ij,ij->i", x @ covariance, x) + fit.sigma**2
    margin = scipy.stats.t.ppf(0.975, fit.df_residual) * np.sqrt(variance)
    return pl.DataFrame({"prediction": middle, "lower": middle - margin, "upper": middle + margin})


def tall() -> tuple[Any, plumbfit.Fit]:
    path = tables.csv("new", lambda: tables.numbers(4_000_000, 12))
    fit = plumbfit.fit("y ~ .", path)
    fit.save(MODEL)
    return path, fit


@job("predict: CSV to CSV, 4M × 12")
def predict_file() -> Job:
    path, fit = tall()
    peers = {
        "Polars": lambda: pl.read_csv(path).select(linear(fit)).write_csv(THEIRS) or THEIRS,
        "Polars, streaming": lambda: pl.scan_csv(path).select(linear(fit)).sink_csv(THEIRS) or THEIRS,
    }
    return Job(lambda: run(PLUMB, "predict", MODEL, path, "-o", OURS) or OURS, peers, pl.read_csv)


@job("predict: CSV to CSV with intervals, 4M × 12")
def bound_file() -> Job:
    path, fit = tall()
    peers = {"Polars, NumPy": lambda: with_bounds(fit, pl.read_csv(path)).write_csv(THEIRS) or THEIRS}
    command = [PLUMB, "predict", MODEL, path, "--interval", "prediction", "-o", OURS]
    return Job(lambda: run(*command) or OURS, peers, pl.read_csv)


@job("predict: Parquet to Parquet, 4M × 12")
def predict_parquet() -> Job:
    text, fit = tall()
    path = tables.cached("new.parquet", lambda path: pl.read_csv(text).write_parquet(path))
    ours, theirs = OURS.with_suffix(".parquet"), THEIRS.with_suffix(".parquet")
    peers = {
        "Polars": lambda: pl.scan_parquet(path).select(linear(fit)).sink_parquet(theirs, compression="snappy") or theirs
    }
    return Job(lambda: run(PLUMB, "predict", MODEL, path, "-o", ours) or ours, peers, pl.read_parquet)


@job("score: CSV, 4M × 12")
def score_file() -> Job:
    path, fit = tall()
    query = pl.scan_csv(path).select(((pl.col("y") - linear(fit)) ** 2).mean().sqrt())
    peers = {"Polars": lambda: query.collect(engine="streaming").item()}
    return Job(lambda: json.loads(run(PLUMB, "score", MODEL, path, "--json"))["rmse"], peers)


@job("transform: CSV to CSV, 1M × 6 at degree 2")
def transform_file() -> Job:
    path, xs = tables.csv("six", lambda: tables.numbers(1_000_000, 6)), [f"x{j}" for j in range(6)]
    products = [(pl.col(a) * pl.col(b)).alias(a + b) for at, a in enumerate(xs) for b in xs[at:]]
    peers = {"Polars": lambda: pl.scan_csv(path).select(*xs, *products).sink_csv(THEIRS) or THEIRS}
    command = [PLUMB, "transform", "y ~ poly(., 2)", path, "-o", OURS]
    return Job(lambda: run(*command) or OURS, peers, pl.read_csv)


@job("predict: Polars frame, 4M × 12", 4_000_000, None)
@job("predict: Polars frame with intervals, 4M × 12", 4_000_000, "prediction")
@job("predict: Polars frame, 1 × 12", 1, None)
def predict_frame(rows: int, interval: Any) -> Job:
    frame = tables.numbers(max(rows, 1_000), 12)
    fit, new = plumbfit.fit("y ~ .", frame), frame[:rows]
    expression = linear(fit)
    peers = {"Polars": lambda: new.select(expression), "Polars, lazy": lambda: new.lazy().select(expression).collect()}
    peers = {"Polars, NumPy": lambda: with_bounds(fit, new)} if interval else peers
    return Job(lambda: fit.predict(new, interval=interval), peers)


@job("predict: array, 1M × 100", 1_000_000, 100, "predict")
@job("predict: array, 10 × 10", 10, 10, "predict")
@job("score: array, 1M × 100", 1_000_000, 100, "score")
def estimator(rows: int, columns: int, method: str) -> Job:
    x, y = tables.regression(max(rows, 1_000), columns)
    ours, theirs = (make().fit(x, y) for make in (plumbfit.sklearn.Ridge, linear_model.Ridge))
    arguments = (x[:rows], y[:rows]) if method == "score" else (x[:rows],)
    return Job(lambda: getattr(ours, method)(*arguments), {"scikit-learn": lambda: getattr(theirs, method)(*arguments)})


@job("predict: probabilities, 500k × 30 to 5 classes")
def probabilities() -> Job:
    x = np.random.default_rng(9).normal(size=(500_000, 30))
    y = np.argmax(x[:9_000, :5] + x[9_000:18_000, :5], axis=1)
    ours = plumbfit.sklearn.LogisticRegression().fit(x[:9_000], y)
    theirs = linear_model.LogisticRegression(tol=1e-8).fit(x[:9_000], y)
    return Job(lambda: ours.predict_proba(x), {"scikit-learn": lambda: theirs.predict_proba(x)}, digits=4)


@job("predict: pandas, 1M × 4 and a factor")
def predict_pandas() -> Job:
    import statsmodels.formula.api as smf

    frame, text = tables.with_factors(1_000_000, 4, [8]).to_pandas(), "y ~ f0 + x0 + x1 + x2 + x3"
    ours, theirs = plumbfit.fit(text, frame), smf.ols(text, frame).fit()
    return Job(lambda: ours.predict(frame)["prediction"], {"statsmodels": lambda: theirs.predict(frame)})


@job("score: Polars frame, 4M × 12")
def score_frame() -> Job:
    frame = tables.numbers(4_000_000, 12)
    fit = plumbfit.fit("y ~ .", frame)
    error = pl.col("y") - linear(fit)
    query = frame.lazy().select((error**2).mean().sqrt(), error.abs().mean().alias("mae"), pl.col("y").var().alias("v"))
    return Job(lambda: fit.score(frame)["rmse"], {"Polars": lambda: query.collect()[0, 0]})


@job("transform: pandas, 1M × 10 at degree 2")
def products() -> Job:
    frame = tables.numbers(1_000_000, 10).drop("y").to_pandas()
    theirs = preprocessing.PolynomialFeatures(2, include_bias=False, order="F")
    return Job(lambda: plumbfit.transform("~ poly(., 2)", frame), {"scikit-learn": lambda: theirs.fit_transform(frame)})


@job("transform: pandas, 1M rows to 10 splines")
def splines() -> Job:
    frame = tables.numbers(1_000_000, 1).drop("y").to_pandas()
    theirs = preprocessing.SplineTransformer(n_knots=9, knots="quantile")
    peers = {"scikit-learn": lambda: theirs.fit_transform(frame)}
    # The two bases differ only at the boundary, so their middle columns are the same.
    return Job(lambda: plumbfit.transform("~ bs(x0, 10)", frame), peers, lambda columns: np.asarray(columns)[:, -6], 4)


warnings.simplefilter("ignore", plumbfit.FitWarning)
