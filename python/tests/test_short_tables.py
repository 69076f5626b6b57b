"""With no more rows than columns the rows stand in for the sums, and must give what the sums would."""

import pickle

import numpy as np
import pandas as pd
import plumbfit
import plumbfit.sklearn as ours
import pyarrow as pa
import pytest
import scipy.sparse
from numpy.testing import assert_allclose
from sklearn.base import clone


def generate(columns="apart", rows=40):
    random = np.random.default_rng(rows)
    x = random.normal(size=(rows, 130))
    x = {"apart": x, "walk": x.cumsum(axis=1), "alike": x[:, :1] + 1e-3 * x, "units": x * np.geomspace(1, 1e5, 130)}[
        columns
    ]
    return x, x[:, :60:20].sum(axis=1) + random.normal(size=rows), random.choice([0, 0.3, 1, 4], size=rows)


ESTIMATORS = [
    ours.LinearRegression(),
    ours.Ridge(1e-9),
    ours.Ridge(fit_intercept=False),
    ours.RidgeCV(cv=4),
    ours.Lasso(0.02),
    ours.ElasticNet(1e-7),
    ours.LassoCV(alphas=10),
]


@pytest.mark.parametrize("columns", ["apart", "walk", "alike", "units"])
@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_an_estimator_gives_what_the_sums_of_a_sparse_matrix_do(columns, estimator):
    x, y, weights = generate(columns)
    got, want = (clone(estimator).fit(same, y, weights).coef_ for same in (x, scipy.sparse.csr_matrix(x)))
    assert_allclose(got, want, atol=1e-10 * np.abs(want).max())


@pytest.mark.parametrize("columns", ["apart", "walk", "alike"])
@pytest.mark.parametrize("method", ["ridge", "lasso"])
def test_a_search_gives_what_the_sums_of_a_stream_do(columns, method):
    x, y, weights = generate(columns)
    table = pa.table(pd.DataFrame(x).add_prefix("x").assign(y=y, w=weights + 1, g=list("pqrs") * 10))
    got, want = (plumbfit.fit("y ~ .", rows, method=method, weights="w") for rows in (table, table.to_reader()))
    assert (got.penalty, got.validation_rmse) == pytest.approx((want.penalty, want.validation_rmse), rel=1e-8)
    assert_allclose(got.predict(table)["prediction"], want.predict(table)["prediction"], rtol=1e-10)


@pytest.mark.filterwarnings("ignore::plumbfit.FitWarning")
def test_a_search_keeps_its_sums_for_an_update():
    x, y, _ = generate(rows=60)
    rows = pd.DataFrame(x).add_prefix("x").assign(y=y)
    first = plumbfit.fit("y ~ .", rows[:40], method="ridge")
    whole = plumbfit.fit("y ~ .", rows, method="ridge", penalty=first.penalty)
    assert_allclose(first.update(rows[40:]).coefficients.estimate, whole.coefficients.estimate, rtol=1e-9)


def test_least_squares_sums_its_rows_when_they_are_needed():
    x, y, _ = generate(rows=200)

    def fit():
        first = x[:40].copy()
        estimator = ours.LinearRegression().fit(first, y[:40])
        first[:] = 0
        return estimator

    assert fit().rank_ == 39
    assert_allclose(fit().singular_[:39], np.linalg.svd(x[:40] - x[:40].mean(axis=0))[1][:39])
    saved = pickle.dumps(fit())
    assert x[7, 2:5].tobytes() not in saved
    for estimator in (fit(), pickle.loads(saved)):
        assert_allclose(estimator.partial_fit(x[40:], y[40:]).coef_, ours.LinearRegression().fit(x, y).coef_)
        assert estimator.rank_ == 130
    assert fit().fit(x[:, :5], y).rank_ == 5


def test_the_top_of_the_lasso_keeps_no_column():
    x, y, _ = generate()
    top = np.abs(x.T @ (y - y.mean())).max() / len(y)
    assert not ours.Lasso(top * (1 - 1e-14)).fit(x, y).coef_.any()
