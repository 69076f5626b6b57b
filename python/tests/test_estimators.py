"""The scikit-learn classes: its own checks, and its own results."""

import pickle
from fractions import Fraction

import numpy as np
import pandas as pd
import plumbfit.sklearn as ours
import pytest
import scipy.sparse
import sklearn.linear_model as theirs
import statsmodels.api as sm
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, TimeSeriesSplit
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeRegressor
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, parametrize_with_checks

ESTIMATORS = [getattr(ours, name)() for name in ours.__all__]


def checks_that_cannot_hold(estimator):
    """scikit-learn's own classes are excused from these too."""
    if not isinstance(estimator, ours.SGDRegressor | ours.Perceptron):
        return {}
    reason = "a repeated row takes several steps, and a weighted one a single longer step"
    return {f"check_sample_weight_equivalence_on_{form}_data": reason for form in ("dense", "sparse")}


@parametrize_with_checks(
    [*ESTIMATORS, ours.LinearRegression(positive=True), ours.RidgeCV(cv=3)],
    expected_failed_checks=checks_that_cannot_hold,
)
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_parameters_and_feature_names_are_scikit_learns(estimator):
    name = type(estimator).__name__
    check_dataframe_column_names_consistency(name, estimator)
    if name != "FormulaTransformer":
        assert getattr(theirs, name)().get_params().items() >= estimator.get_params().items()


def regression(rows, columns, outputs=None, seed=0):
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows, columns)) * random.uniform(0.5, 2, columns) + random.normal(size=columns)
    slopes = random.normal(size=(columns, outputs or 1)) * (np.arange(columns) < 6)[:, None]
    y = 3 + x @ slopes + random.normal(size=(rows, outputs or 1))
    return x, y if outputs else y[:, 0], random.uniform(0.5, 2, rows)


TIGHT = {"tol": 1e-13, "max_iter": 1_000_000}
SETTINGS = [
    ("LinearRegression", {}, 3),
    ("LinearRegression", {"fit_intercept": False}, 1),
    ("Ridge", {"alpha": 7.0}, 1),
    ("Ridge", {"alpha": [0.1, 30.0], "fit_intercept": False}, 2),
    ("RidgeCV", {"alphas": np.logspace(-1, 4, 12)}, None),
    ("RidgeCV", {"alphas": np.logspace(-1, 4, 12), "alpha_per_target": True}, 3),
    ("RidgeCV", {"alphas": np.logspace(-1, 4, 6), "cv": 4}, 2),
    ("RidgeCV", {"alphas": np.logspace(-1, 4, 6), "cv": TimeSeriesSplit(3), "scoring": "neg_mean_squared_error"}, None),
    ("Lasso", {"alpha": 0.2, **TIGHT}, 2),
    ("Lasso", {"alpha": 0.2, "positive": True, "fit_intercept": False, **TIGHT}, 1),
    ("ElasticNet", {"alpha": 0.3, "l1_ratio": 0.3, **TIGHT}, 1),
    ("LassoCV", {"alphas": 12, "eps": 0.03, "cv": KFold(3, shuffle=True, random_state=0), **TIGHT}, None),
    ("ElasticNetCV", {"alphas": 8, "eps": 0.03, "l1_ratio": [0.4, 0.9], "cv": 3, **TIGHT}, None),
]


@pytest.mark.parametrize("shape", [(200, 12), (30, 50), (30, 1100)], ids=["tall", "square", "wide"])
@pytest.mark.parametrize("weighted", [False, True], ids=["plain", "weighted"])
@pytest.mark.parametrize(("name", "settings", "outputs"), SETTINGS)
def test_results_are_scikit_learns(name, settings, outputs, weighted, shape):
    x, y, weights = regression(*shape, outputs)
    got, want = (
        getattr(module, name)(**settings).fit(x, y, weights if weighted else None) for module in (ours, theirs)
    )
    for attribute in ("coef_", "intercept_", "alpha_", "alphas_", "l1_ratio_", "best_score_", "mse_path_"):
        if hasattr(want, attribute):
            assert np.shape(getattr(got, attribute)) == np.shape(getattr(want, attribute)), attribute
            assert_allclose(getattr(got, attribute), getattr(want, attribute), rtol=1e-6, atol=1e-7, err_msg=attribute)
    assert_allclose(got.predict(x), want.predict(x), atol=1e-6)


@pytest.mark.parametrize(("name", "settings"), [("LinearRegression", {}), ("Ridge", {"alpha": 5.0, **TIGHT})])
def test_positive_fits_are_scikit_learns(name, settings):
    x, y, weights = regression(100, 15, 2)
    got, want = (getattr(module, name)(positive=True, **settings).fit(x, y, weights) for module in (ours, theirs))
    assert_allclose(got.coef_, want.coef_, atol=1e-6)


def test_bayesian_ridge_is_scikit_learns_but_for_the_intercepts_dimension():
    x, y, _ = regression(300, 10)
    got, want = (module.BayesianRidge(fit_intercept=False, tol=1e-12).fit(x, y - 3) for module in (ours, theirs))
    for attribute in ("coef_", "alpha_", "lambda_", "sigma_"):
        assert_allclose(getattr(got, attribute), getattr(want, attribute), rtol=1e-5)
    assert_allclose(got.predict(x, return_std=True), want.predict(x, return_std=True), rtol=1e-5)
    assert_allclose(ours.BayesianRidge().fit(x, y).coef_, theirs.BayesianRidge().fit(x, y).coef_, atol=1e-4)


@pytest.mark.parametrize("levels", [20, 30_000], ids=["narrow", "too wide for p × p"])
@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("LinearRegression", {"tol": 1e-13}),
        ("Ridge", {"alpha": 2.0, **TIGHT}),
        ("RidgeCV", {}),
        ("Lasso", {"alpha": 0.004, **TIGHT}),
        ("ElasticNetCV", {"alphas": 4, "eps": 0.1, "cv": 3, **TIGHT}),
    ],
)
def test_sparse_one_hot_results_are_scikit_learns(name, settings, levels):
    random = np.random.default_rng(2)
    codes = random.integers([5, 12, levels], size=(600, 3))
    x = OneHotEncoder(categories=[range(5), range(12), range(levels)]).fit_transform(codes)
    y = codes[:, 0] - np.sin(codes[:, 1]) + random.normal(size=600)
    want = getattr(theirs, name)(**settings).fit(x, y)
    for matrix in (x.tocsr(), scipy.sparse.csc_array(x, dtype=np.float32)):
        assert_allclose(getattr(ours, name)(**settings).fit(matrix, y).predict(x), want.predict(x), atol=2e-5)


def test_every_layout_is_read_in_place_and_left_as_it_was():
    x, y, _ = regression(5000, 30)
    x = x.astype(np.float32).astype(np.float64)
    want = ours.LinearRegression().fit(x, y).coef_
    spaced = np.repeat(np.repeat(x, 2, axis=0), 3, axis=1)
    for layout in (np.asfortranarray(x), spaced[::2, ::3], x[::-1, ::-1].copy()[::-1, ::-1], x.astype(np.float32)):
        layout.setflags(write=False)
        assert ours._base.matrix(layout) is layout
        assert_array_equal(ours.LinearRegression().fit(layout, y).coef_, want)


def test_partial_fit_is_exact_across_pickles_and_tiny_batches():
    x, y, weights = regression(500, 8, 2)
    model = ours.LinearRegression()
    for rows in np.split(np.arange(500), [1, 4, 300]):
        model = pickle.loads(pickle.dumps(model.partial_fit(x[rows], y[rows], weights[rows])))
    whole = ours.LinearRegression().fit(x, y, weights)
    assert_allclose([model.coef_, model.coef_std_error_], [whole.coef_, whole.coef_std_error_], rtol=1e-14)
    want = theirs.LinearRegression().fit(x, y, weights)
    assert model.rank_ == want.rank_
    assert_allclose(model.singular_, want.singular_)


def test_the_inference_is_statsmodels():
    x, y, weights = regression(60, 4)
    model = ours.LinearRegression().fit(pd.DataFrame(x, columns=list("abyz")), y, weights)
    want = sm.WLS(y, sm.add_constant(x), weights).fit()
    assert_allclose([model.intercept_std_error_, *model.coef_std_error_], want.bse)
    assert_allclose(model.conf_int(0.8), want.conf_int(0.2)[1:])
    bounds = want.get_prediction(sm.add_constant(x), weights=1.0).conf_int(obs=True)
    assert_allclose(model.predict_interval(pd.DataFrame(x, columns=list("abyz"))), bounds)
    assert list(model.summary().coefficients.name) == ["(Intercept)", *"abyz"]


def exact_least_squares(x, y):
    rows = [
        [Fraction(1), *map(Fraction, row), Fraction(value)] for row, value in zip(x.tolist(), y.tolist(), strict=True)
    ]
    size = len(rows[0]) - 1
    system = np.array(rows).T[:size] @ np.array(rows)
    for i in range(size):
        system[i] /= system[i, i]
        system -= np.outer(np.where(np.arange(size) == i, 0, system[:, i]), system[i])
    return system[:, size].astype(float)


def test_powers_like_filips_get_the_digits_that_their_rounding_leaves():
    x = np.random.default_rng(3).uniform(-8.8, -3.1, 82)
    y = 0.85 + 0.07 * np.tanh(2 * (x + 6.3)) + 0.003 * np.sin(40 * x)
    powers = np.vander(x, 11, increasing=True)[:, 1:]
    model = ours.LinearRegression().fit(powers, y)
    assert_allclose([model.intercept_, *model.coef_], exact_least_squares(powers, y), rtol=1e-12)


@pytest.mark.parametrize("rows", [50, 2_000_000])
def test_a_large_column_beside_an_indicator_keeps_both(rows):
    random = np.random.default_rng(4)
    x = np.column_stack([1e7 * random.normal(size=rows), random.integers(2, size=rows)])
    assert_allclose(ours.LinearRegression().fit(x, x @ [3e-7, 5] + 1).coef_, [3e-7, 5], rtol=1e-12)


def test_they_work_in_pipelines_and_parallel_searches():
    x, y, _ = regression(200, 10)
    searches = [
        GridSearchCV(make_pipeline(StandardScaler(), module.Ridge()), {"ridge__alpha": [0.1, 10, 1000]}, n_jobs=2).fit(
            x, y
        )
        for module in (ours, theirs)
    ]
    assert_allclose(*(search.cv_results_["mean_test_score"] for search in searches))
    search = GridSearchCV(ours.LinearRegression(), {"fit_intercept": [False, True]}, n_jobs=2).fit(x, y)
    assert clone(search.best_estimator_).get_params()["fit_intercept"]


def test_groups_reach_the_splitter():
    x, y, _ = regression(90, 5)
    groups = np.arange(90) % 9
    want = theirs.LassoCV(cv=list(GroupKFold(3).split(x, y, groups)), **TIGHT).fit(x, y)
    assert_allclose(ours.LassoCV(cv=GroupKFold(3)).fit(x, y, groups=groups).mse_path_, want.mse_path_, rtol=1e-6)


@pytest.mark.parametrize(
    ("estimator", "words"),
    [
        (ours.Ridge(alpha=-1), "alpha"),
        (ours.ElasticNet(l1_ratio=2), "l1_ratio"),
        (ours.LassoCV(cv=50), "n_splits=50"),
        (ours.RidgeCV(scoring="neg_mean_absolute_error"), "scoring"),
        (ours.RidgeCV(store_cv_results=True), "store_cv_results"),
        (ours.BayesianRidge(alpha_1=3), "alpha_1"),
    ],
    ids=repr,
)
def test_what_cannot_be_honoured_is_refused_by_name(estimator, words):
    with pytest.raises(ValueError, match=words):
        estimator.fit(*regression(20, 3)[:2])


@pytest.mark.parametrize("model", [KNeighborsRegressor(), DecisionTreeRegressor(max_depth=5, random_state=0)], ids=repr)
def test_a_formulas_columns_serve_other_methods(model):
    random = np.random.default_rng(5)
    data = pd.DataFrame({"hour": random.uniform(0, 24_000, 900), "g": random.choice(["p", "q"], 900)})
    y = np.sin(data.hour / 24 * 2 * np.pi) + (data.g == "q")
    pipeline = make_pipeline(ours.FormulaTransformer("~ fourier(hour, 24, 1) + g"), model).set_output(
        transform="pandas"
    )
    pipeline = pickle.loads(pickle.dumps(pipeline.fit(data[:600], y[:600])))
    assert pipeline.score(data[600:], y[600:]) > 0.98
    assert list(pipeline[0].transform(data[600:]).columns) == [
        "fourier(hour, 24, 1)[1]",
        "fourier(hour, 24, 1)[2]",
        "g[q]",
    ]


@pytest.mark.parametrize("rows", [200, 30_000])
@pytest.mark.parametrize("has_perfect_output", [False, True])
def test_each_of_many_outputs_is_fitted_as_if_alone(rows, has_perfect_output):
    x, y, weights = regression(rows, 9, 43)
    y[:, 30] = y[:, 2]
    y[:, 17] = x.sum(axis=1) + 1 if has_perfect_output else y[:, 17]
    together = ours.LinearRegression().fit(x, y, weights)
    for output in range(43):
        alone = ours.LinearRegression().fit(x, y[:, output], weights)
        assert_allclose(together.coef_[output], alone.coef_, rtol=1e-9)
        assert together.summary(output).sigma == pytest.approx(alone.summary().sigma, rel=1e-11)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_prediction_refuses_what_is_not_finite_even_where_the_slope_is_zero(bad):
    x, y, _ = regression(200, 9)
    lasso = ours.Lasso(0.3).fit(x, y)
    x[5, 8] = bad
    assert lasso.coef_[8] == 0
    with pytest.raises(ValueError, match="Input X contains"):
        lasso.predict(x)
