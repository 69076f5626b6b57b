"""Generated columns that each differ little from the last, as bumps and spectra do, beside NumPy's singular values."""

import numpy as np
import pandas as pd
import plumbfit
import plumbfit.sklearn as ours
import pytest
from numpy.testing import assert_allclose

pytestmark = pytest.mark.filterwarnings("ignore::plumbfit.FitWarning")

NOISE = 0.01


def bumps(places, count, width):
    return np.exp(-(((places[:, None] - np.linspace(0, 1, count)) / width) ** 2) / 2)


def generate(kind, rows, columns):
    random = np.random.default_rng([rows, columns])
    if kind == "spectra":
        amounts = random.random((rows, 8))
        x, y = 1 + amounts @ bumps(random.random(8), columns, 0.07), amounts @ random.normal(size=8)
    else:
        places = random.random(rows)
        x, y = bumps(places, columns, kind), np.sin(12 * places)
    return x, y + NOISE * random.normal(size=rows)


def table(x, y):
    return pd.DataFrame(x).add_prefix("x").assign(y=y)


def decompose(x, y):
    left, values, right = np.linalg.svd(x - x.mean(axis=0), full_matrices=False)
    return left, values, right, left.T @ (y - y.mean())


CASES = pytest.mark.parametrize(
    "case",
    [("spectra", 30, 130), ("spectra", 500, 130), (0.1, 60, 300), (0.1, 500, 50), (0.05, 60, 100), (0.02, 12, 30)],
    ids=str,
)


@CASES
@pytest.mark.parametrize("min_norm", [False, True])
def test_least_squares_finds_what_the_columns_clearly_span(case, min_norm):
    x, y = generate(*case)
    _, values, _, along = decompose(x, y)
    bound = len(y) * y.var() - np.sum(along[values > 1e-6 * values[0]] ** 2) + 1e-12
    fit = plumbfit.fit("y ~ .", table(x, y), min_norm=min_norm)
    rss = np.sum((np.ravel(fit.predict(table(x, y))) - y) ** 2)
    assert rss == pytest.approx(fit.rss, rel=1e-4, abs=1e-12)
    assert rss <= bound * (1 + 1e-4)
    assert np.sum((ours.LinearRegression().fit(x, y).predict(x) - y) ** 2) <= bound * (1 + 1e-4)


@pytest.mark.parametrize("options", [{}, {"se": "hc1"}, {"min_norm": True}])
def test_a_saved_model_keeps_its_choice_of_columns(options, tmp_path):
    rows = table(*generate(0.1, 500, 50))
    fit = plumbfit.fit("y ~ .", rows, **options)
    fit.save(tmp_path / "model.json")
    again = plumbfit.load(tmp_path / "model.json")
    assert_allclose(again.predict(rows, interval="confidence"), fit.predict(rows, interval="confidence"), rtol=1e-9)


def test_logistic_regression_keeps_what_the_columns_clearly_span():
    x, y = generate(0.1, 400, 60)
    y = np.random.default_rng(0).logistic(size=len(y)) < y
    left, values, _, _ = decompose(x, y * 1.0)
    clear, whole = (
        plumbfit.fit("y ~ .", table(columns, y), method="logistic")
        for columns in (left[:, values > 1e-6 * values[0]], x)
    )
    assert whole.log_likelihood >= clear.log_likelihood


def test_an_unfinished_logistic_fit_is_no_worse_than_an_earlier_one():
    random = np.random.default_rng(0)
    places = random.random(70)
    rows = table(bumps(places, 30, 0.02), random.logistic(size=70) < np.sin(12 * places))
    fits = [plumbfit.fit("y ~ .", rows, method="logistic", epochs=epochs) for epochs in range(1, 40)]
    assert (np.diff([fit.log_likelihood for fit in fits]) > -1e-9).all()


def test_an_offset_without_an_intercept_loses_no_column():
    random = np.random.default_rng(0)
    x, y = 1e9 + random.normal(size=(110, 120)), random.normal(size=110)
    assert ours.LinearRegression(fit_intercept=False).fit(x, y).rank_ == 110


def test_a_difference_of_timestamps_is_still_the_column_that_goes():
    random = np.random.default_rng(0)
    start, length = 1.7e9 + 1e7 * random.random(200), 0.05 * random.random(200)
    rows = {"start": start, "end": start + length, "length": length, "y": random.normal(size=200)}
    estimates = [row["estimate"] for row in plumbfit.fit("y ~ .", rows).to_dict()["coefficients"]]
    assert [estimate is None for estimate in estimates] == [False, False, False, True]


@CASES
@pytest.mark.parametrize("alpha", [1e-6, 1e-2])
def test_ridge_and_its_left_out_errors(case, alpha):
    x, y = generate(*case)
    left, values, right, along = decompose(x, y)
    shares, slopes = values**2 / (values**2 + alpha), right.T @ (values * along / (values**2 + alpha))
    errors = (y - y.mean() - left @ (shares * along)) / (1 - 1 / len(y) - left**2 @ shares)
    fit = ours.RidgeCV([alpha]).fit(x, y)
    assert fit.best_score_ == pytest.approx(-np.mean(errors**2), rel=1e-6)
    assert_allclose(fit.coef_, slopes, atol=1e-8 * np.abs(slopes).max())


def test_wide_ridge_sees_directions_below_the_rounding_of_the_products():
    x, y = generate(0.1, 60, 1500)
    _, values, right, along = decompose(x, y)
    slopes = right.T @ (values * along / (values**2 + 1e-5))
    assert_allclose(ours.Ridge(1e-5).fit(x, y).coef_, slopes, atol=1e-7 * np.abs(slopes).max())


@pytest.mark.parametrize("case", [("spectra", 30, 130), ("spectra", 500, 130), (0.1, 60, 300)], ids=str)
def test_the_evidence_is_at_its_peak(case):
    x, y = generate(*case)
    _, values, _, along = decompose(x, y)
    rest = len(y) * y.var() - along @ along

    def evidence(penalty):
        gains = 1 + values**2 / penalty
        return -np.log(gains).sum() - (len(y) - 1) * np.log(rest + np.sum(along**2 / gains))

    fit = ours.BayesianRidge().fit(x, y)
    assert evidence(fit.lambda_ / fit.alpha_) >= max(map(evidence, np.geomspace(1e-9, 1e3, 200))) - 1e-6
