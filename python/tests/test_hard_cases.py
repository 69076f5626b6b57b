"""Generated data on which rounding, or columns in unlike units, could lead a solver astray."""

import numpy as np
import pandas as pd
import plumbfit
import plumbfit.sklearn as ours
import pyarrow as pa
import pytest
import scipy.sparse
from numpy.testing import assert_allclose


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.mark.parametrize("estimator", [ours.BayesianRidge(), ours.Ridge(1e-12)])
def test_a_penalty_keeps_every_column(random, estimator):
    x = random.normal(size=(40, 120)).astype("f4")
    y = x[:, -5:].sum(axis=1, dtype="f8") + 0.1 * random.normal(size=40)
    expected = estimator.fit(x.astype("f8"), y).coef_
    for same in (x, x.astype("f8") + 1e4):
        assert_allclose(estimator.fit(same, y).coef_, expected, atol=1e-6)


def test_the_evidence_sees_small_columns_beside_a_large_one(random):
    x = random.normal(size=(900, 301))
    y = x[:, 1:].sum(axis=1) + random.normal(size=900)
    x[:, 0] *= 1e8
    assert ours.BayesianRidge().fit(x, y).score(x, y) > 0.99


def test_the_evidence_sees_a_polynomial_in_years_beside_many_levels(random):
    year, g = random.integers(2000, 2021, 6000), random.integers(0, 310, 6000)
    data = {"year": year, "g": g, "y": 5 * ((year - 2010) / 10) ** 4 + 0.1 * random.normal(size=6000)}
    assert_allclose(plumbfit.fit("y ~ poly(year, 4) + factor(g)", data, method="bayes").sigma, 0.1, rtol=0.05)


def test_wide_data_with_one_large_column_is_solved_or_refused(random):
    x = random.normal(size=(30, 2100))
    y = x[:, 1:].mean(axis=1)
    x[:, 0] *= 1e9
    assert ours.Ridge().fit(x, y).score(x, y) > 0.999
    with pytest.raises(ValueError, match="like units"):
        ours.BayesianRidge().fit(x, y)


@pytest.mark.parametrize("options", [{"method": "bayes"}, {"method": "ridge", "penalty": 1e-9}])
def test_levels_that_nearly_explain_a_column_cost_no_digits(random, options):
    g, (e, z, noise) = random.integers(0, 5, 400_000), random.normal(size=(3, 400_000))
    table = pa.table({"x": 1e7 * g + e, "z": z, "g": g, "y": e + z + noise})
    twice, once = (plumbfit.fit("y ~ x + z + factor(g)", rows, **options) for rows in (table, table.to_reader()))
    assert_allclose(*(fit.to_dict()["coefficients"][1]["estimate"] for fit in (twice, once)), rtol=1e-9)


def test_sparse_least_squares_takes_a_column_of_timestamps(random):
    x = scipy.sparse.random(3000, 1200, 0.01, random_state=0, format="csr")
    y = x @ random.normal(size=1200) + 0.1 * random.normal(size=3000)
    x = scipy.sparse.hstack([x, 1.7e9 + random.uniform(0, 1e6, (3000, 1))], format="csr")
    assert ours.LinearRegression().fit(x, y).score(x, y) > 0.99


def test_a_fold_without_weight_is_passed_over(random):
    x = random.normal(size=(60, 1100))
    y = 3 * x[:, 0] + 0.3 * random.normal(size=60)
    assert ours.LassoCV(alphas=10).fit(x, y, np.arange(60) >= 12).coef_[0] > 2.5
    with pytest.raises(ValueError, match="all folds but one"):
        ours.RidgeCV(cv=2).fit(x[:6, :3], y[:6], [0, 0, 0, 1, 1, 1])


def test_a_cubic_in_single_precision_years_is_kept(random):
    year = random.integers(2000, 2021, 1000)
    y = 5 * ((year - 2010) / 10) ** 3 + 0.1 * random.normal(size=1000)
    single, double = (plumbfit.fit("y ~ poly(x, 3)", {"x": year.astype(kind), "y": y}) for kind in ("f4", "f8"))
    assert single.r_squared == double.r_squared


@pytest.mark.filterwarnings("ignore:.*dates")
def test_nanoseconds_are_kept():
    frame = pd.DataFrame({"x": pd.to_datetime(np.arange(5), unit="ns"), "y": [0, 1, 3, 3, 4]})
    assert_allclose(plumbfit.fit("y ~ x", frame).to_dict()["coefficients"][1]["estimate"], 86_400e9)


@pytest.mark.parametrize("columns", ["apart", "twins", "walk", "sparse"])
@pytest.mark.parametrize(("l1_ratio", "positive"), [(1, False), (1, True), (0.6, False)])
@pytest.mark.parametrize("width", [150, 2500])
def test_the_lasso_is_optimal_when_it_has_as_many_slopes_as_rows(columns, l1_ratio, positive, width):
    random = np.random.default_rng(width)
    x = random.normal(size=(120, width))
    x = {"apart": x, "twins": np.tile(x[:, ::2], 2), "walk": x.cumsum(axis=1), "sparse": x * (x > 1.5)}[columns]
    y = x[:, :4].sum(axis=1) + random.normal(size=len(x))
    top = np.abs(x.T @ (y - y.mean())).max() / len(x)
    alpha = 1e-5 * top
    fit = ours.ElasticNet(alpha, l1_ratio=l1_ratio, positive=positive)
    slopes = fit.fit(scipy.sparse.csc_matrix(x) if columns == "sparse" else x, y).coef_
    pull = x.T @ (y - fit.predict(x)) / len(x) - alpha * (1 - l1_ratio) * slopes
    assert_allclose(pull[slopes != 0], alpha * l1_ratio * np.sign(slopes[slopes != 0]), rtol=1e-5)
    assert ((pull if positive else np.abs(pull))[slopes == 0] <= alpha * l1_ratio * (1 + 1e-5)).all()
    assert not positive or slopes.min() >= 0


@pytest.mark.parametrize("rows", ["apart", "twins", "nearly twins", "sparse"])
@pytest.mark.parametrize(("alpha", "intercept"), [(0, True), (1e-6, False), (30, True)])
@pytest.mark.parametrize("outputs", [1, 7, 35])
def test_wide_ridge_is_the_shortest_solution_for_every_output(random, rows, alpha, intercept, outputs):
    x, y = random.normal(size=(40, 1100)), random.normal(size=(40, outputs))
    weights = random.choice([0, 0.3, 1, 4], size=len(x))
    if rows == "sparse":
        x *= x > 1.5
    elif rows != "apart":
        x[20:] = x[:20] + (1e-3 * x[20:] if rows == "nearly twins" else 0)
    fit = ours.Ridge(alpha, fit_intercept=intercept).fit(
        scipy.sparse.csr_matrix(x) if rows == "sparse" else x, y, weights
    )
    means = [intercept * np.average(part, axis=0, weights=weights) for part in (x, y)]
    roots = np.sqrt(weights)[:, None]
    left, values, right = np.linalg.svd(roots * (x - means[0]), full_matrices=False)
    gains = np.divide(values, values**2 + alpha, out=np.zeros_like(values), where=values > 1e-9)
    want = right.T @ (gains[:, None] * (left.T @ (roots * (y - means[1]))))
    assert_allclose(np.atleast_2d(fit.coef_).T, want, atol=1e-9 * np.abs(want).max())
    assert_allclose(fit.intercept_, means[1] - means[0] @ want, atol=1e-8 * np.abs(want).max())


@pytest.mark.parametrize("classes", [3, 8, 19])
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_matrix])
def test_the_gradient_of_many_classes_vanishes(random, classes, intercept, form):
    x = random.normal(1, size=(333, 21)) * (random.random((333, 21)) < 0.15)
    y, weights = (
        (x @ random.normal(size=(21, classes)) + random.gumbel(size=(333, classes))).argmax(axis=1),
        random.random(333),
    )
    fit = ours.LogisticRegression(fit_intercept=intercept).fit(form(x), y, weights)
    errors = weights[:, None] * ((y[:, None] == fit.classes_) - fit.predict_proba(x))
    assert_allclose(errors.T @ x, fit.coef_, atol=1e-8)
    assert_allclose(errors.sum(axis=0) if intercept else fit.intercept_, 0, atol=1e-8)


@pytest.mark.parametrize("alphas", [[1e-7], [0.1, 1e3], [1e9], np.geomspace(1, 1e4, 9)])
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("twins", [0, 3])
def test_wide_rows_are_left_out_as_by_refits(random, alphas, intercept, twins):
    x, y, weights = random.normal(3, size=(12, 1050)), random.normal(size=(12, 2)), random.uniform(0.1, 3, 12)
    x[:twins] = x[0]

    def score(alpha):
        fits = (ours.Ridge(alpha, fit_intercept=intercept).fit(x, y, weights * out) for out in 1 - np.eye(len(x)))
        errors = [fit.predict(x)[row] - y[row] for row, fit in enumerate(fits)]
        return -np.mean(weights[:, None] * np.square(errors))

    fit = ours.RidgeCV(alphas, fit_intercept=intercept).fit(x, y, weights)
    assert fit.best_score_ == pytest.approx(max(map(score, alphas)), rel=1e-9)


@pytest.mark.parametrize("estimator", [ours.LinearRegression(), ours.Ridge()], ids=repr)
def test_many_outputs_get_the_digits_that_each_does_alone(random, estimator):
    x = 100 + random.normal(size=(3000, 1)) + 0.03 * random.normal(size=(3000, 60))
    x[:, 5] = 7
    y = x @ random.normal(size=(60, 140)) + random.normal(size=(3000, 140))
    together = estimator.fit(x, y).coef_
    for output in (0, 127, 139):
        assert_allclose(together[output], estimator.fit(x, y[:, output]).coef_, atol=1e-11)
