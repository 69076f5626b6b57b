"""Descent and the classifiers, against scikit-learn, statsmodels and their own definitions."""

import pickle

import numpy as np
import pandas as pd
import plumbfit
import plumbfit.sklearn as ours
import pytest
import scipy.sparse
import sklearn.linear_model as theirs
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose, assert_array_equal


@pytest.fixture
def raw():
    """Generated columns in very different units, sorted by the response."""
    random = np.random.default_rng(2)
    z = random.normal(size=(3000, 4))
    y = z @ [1, -2, 0.5, 0] + random.normal(size=3000)
    return (z * [1, 1e4, 1e-2, 30] + [0, 1e6, 0, 2000])[y.argsort()], np.sort(y)


def test_sgd_needs_no_tuning_on_raw_sorted_columns(raw):
    best = ours.LinearRegression().fit(*raw).score(*raw)
    assert 1 - ours.SGDRegressor(penalty=None, random_state=0).fit(*raw).score(*raw) < 1.01 * (1 - best)


def test_sgd_reaches_the_ridge_optimum_on_sparse_rows():
    random = np.random.default_rng(3)
    x = scipy.sparse.random(4000, 60, 0.1, random_state=0, format="csr")
    y = x @ random.normal(size=60) + 0.3 * random.normal(size=4000)
    fits = ours.SGDRegressor(alpha=0.01, random_state=0).fit(x, y), ours.Ridge(0.01 * 4000).fit(x, y)
    assert_allclose(*(np.mean((y - fit.predict(x)) ** 2) + 0.01 * fit.coef_ @ fit.coef_ for fit in fits), rtol=1e-3)


def test_partial_fit_goes_on_after_pickling(raw):
    order, model = np.random.default_rng(0).permutation(3000), ours.SGDRegressor(penalty=None, random_state=0)
    for rows in np.array_split(order, 10):
        model = pickle.loads(pickle.dumps(model.partial_fit(raw[0][rows], raw[1][rows])))
    assert model.score(*raw) > ours.LinearRegression().fit(*raw).score(*raw) - 0.02


@pytest.mark.parametrize("cuts", [[0], [-1, 1]])
@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_matrix])
def test_logistic_regression_has_scikit_learns_optimum(frame, cuts, form):
    x, y = form(frame[["a", "b"]].to_numpy()), np.digitize(frame.y + 3, cuts)
    settings = {"C": 0.1, "class_weight": "balanced"}
    fit = ours.LogisticRegression(**settings).fit(x, y, frame.w)
    exact = theirs.LogisticRegression(solver="newton-cholesky", tol=1e-12, **settings).fit(x, y, frame.w)
    assert_allclose(fit.coef_, exact.coef_, atol=1e-4)
    assert_allclose(fit.predict_proba(x), exact.predict_proba(x), atol=1e-4)


def test_logistic_inference_is_statsmodels(frame):
    frame = frame.assign(up=(frame.y > -3).astype(int))
    fit, expected = plumbfit.fit("up ~ g + a + b", frame, method="logistic"), smf.logit("up ~ g + a + b", frame).fit()
    assert_allclose(fit.coefficients.estimate, expected.params, rtol=1e-8)
    assert_allclose(fit.coefficients.std_error, expected.bse, rtol=1e-7)
    predicted = pickle.loads(pickle.dumps(fit)).predict(frame)
    assert_allclose(predicted.probability, expected.predict(frame), rtol=1e-7)
    assert (predicted.prediction != frame.up).mean() == fit.error_rate == fit.score(frame)["error_rate"]


def test_multinomial_inference_is_statsmodels(frame):
    frame = frame.assign(k=np.digitize(frame.y, [-5, -2]))
    fit, expected = plumbfit.fit("k ~ a + b", frame, method="logistic"), smf.mnlogit("k ~ a + b", frame).fit()
    assert list(fit.coefficients["class"]) == ["1"] * 3 + ["2"] * 3
    assert_allclose(fit.coefficients.estimate, expected.params.T.to_numpy().ravel(), rtol=1e-7)
    assert_allclose(fit.coefficients.std_error, expected.bse.T.to_numpy().ravel(), rtol=1e-7)


@pytest.mark.filterwarnings("ignore::plumbfit.FitWarning")
def test_the_textbook_weights_are_the_sum_of_the_updates(frame):
    options = {"method": "perceptron", "textbook": True, "epochs": 3, "count_updates": True, "trace": True}
    fit = plumbfit.fit("I(y > -3) ~ a + b", frame, **options)
    signed = fit.update_counts[0] * np.where(frame.y > -3, 1, -1)
    assert_allclose(fit.coefficients.estimate, signed @ np.c_[np.ones(len(frame)), frame.a, frame.b], rtol=1e-9)
    assert_array_equal(fit.trace.epoch, [1, 2, 3])
    assert fit.trace.loss.sum() == fit.updates


def test_another_objective_is_refused(raw):
    with pytest.raises(ValueError, match="loss='huber' is not supported"):
        ours.SGDRegressor("huber").fit(*raw)


def test_sgd_weighs_its_penalty_as_scikit_learn_does_and_sees_a_sparse_timestamp(frame):
    x = np.c_[frame.a, 1.7e9 + 43 * frame.b]
    fit = ours.SGDRegressor(alpha=1, random_state=0).fit(scipy.sparse.csr_matrix(x), frame.y, frame.w)
    assert_allclose(fit.coef_, ours.Ridge(len(x)).fit(x, frame.y, frame.w).coef_, rtol=1e-3)


@pytest.mark.parametrize("order", ["random", "y", "a", "g"])
@pytest.mark.parametrize("classes", [2, 3])
def test_a_head_start_changes_only_the_number_of_passes(order, classes):
    random, rows = np.random.default_rng(5), 400_000
    data = pd.DataFrame({"a": random.normal(size=rows), "g": random.choice(4, rows, p=[0.7, 0.2, 0.0999, 0.0001])})
    scores = np.outer(2 * data.a + data.g % 2, np.arange(classes)) + random.gumbel(size=(rows, classes))
    data = data.assign(y=scores.argmax(axis=1), random=random.random(rows)).sort_values(order)
    # A limit on the epochs makes it start from zero.
    fit, cold = (plumbfit.fit("y ~ a + factor(g)", data, method="logistic", epochs=most) for most in (None, 99))
    for key in ("estimate", "std_error"):
        assert_allclose(fit.coefficients[key], cold.coefficients[key], rtol=1e-7)
    assert fit.converged and fit.epochs <= cold.epochs + (-1 if order == "random" else 3)


@pytest.mark.parametrize("scaling", [1, 5])
def test_liblinear_has_a_penalty_on_its_intercept(frame, scaling):
    x, y = frame[["a", "w"]][:200], frame.a[:200] + frame.w[:200] + frame.b[:200] / 50 > 1
    settings = {"C": 0.05, "solver": "liblinear", "intercept_scaling": scaling}
    mine = ours.LogisticRegression(**settings).fit(x, y)
    wanted = theirs.LogisticRegression(**settings, tol=1e-12).fit(x, y)
    assert_allclose(mine.predict_proba(x), wanted.predict_proba(x), atol=1e-6)
