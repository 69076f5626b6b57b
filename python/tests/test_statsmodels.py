"""Against statsmodels, on the data sets that it ships."""

import numpy as np
import plumbfit
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

# Patsy puts factors first, so these formulas do too.
CASES = [
    ("longley", "TOTEMP ~ GNPDEFL + GNP + UNEMP + ARMED + POP + YEAR", None),
    ("stackloss", "STACKLOSS ~ ACIDCONC + AIRFLOW * WATERTEMP", None),
    ("grunfeld", "invest ~ firm + value + capital", None),
    ("grunfeld", "invest ~ 0 + firm + firm:value", "capital"),
    ("fair", "affairs ~ C(occupation) + C(religious) + age + I(age * educ)", "yrs_married"),
    ("engel", "foodexp ~ 0 + income", None),
    ("macrodata", "realcons ~ C(quarter) + realgdp + realdpi + unemp + year", "pop"),
]


@pytest.mark.parametrize(("name", "formula", "weights"), CASES)
def test_the_whole_table_and_its_predictions_agree(name, formula, weights):
    data = getattr(sm.datasets, name).load_pandas().data
    theirs = smf.wls(formula, data, weights=data[weights] if weights else 1.0).fit(method="qr")
    ours = plumbfit.fit(formula, data, weights=weights, confidence=0.9)

    table = np.column_stack([theirs.params, theirs.bse, theirs.tvalues, theirs.pvalues, theirs.conf_int(0.1)])
    assert_allclose(ours.coefficients.drop(columns="name"), table, rtol=1e-7)
    assert_allclose(ours.covariance, theirs.cov_params(), rtol=1e-6, atol=1e-9)
    assert_allclose(
        [ours.rss, ours.sigma**2, ours.log_likelihood, ours.df_residual],
        [theirs.ssr, theirs.scale, theirs.llf, theirs.df_resid],
        rtol=1e-9,
    )
    # As in R, σ counts as a parameter; and without an intercept R² is about zero, even where levels stand in for one.
    assert_allclose(ours.aic, theirs.aic + 2, rtol=1e-9)
    if "0 + firm" not in formula:
        assert_allclose(
            [ours.r_squared, ours.adj_r_squared, ours.f_statistic],
            [theirs.rsquared, theirs.rsquared_adj, theirs.fvalue],
            rtol=1e-7,
        )

    bounds = theirs.get_prediction().summary_frame(0.1)
    assert_allclose(
        ours.predict(data, interval="prediction"), bounds[["mean", "obs_ci_lower", "obs_ci_upper"]], rtol=1e-7
    )
    assert_allclose(ours.predict(data, std_error=True).std_error, bounds.mean_se, rtol=1e-6)
