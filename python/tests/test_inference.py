"""Robust errors, influence and groups beside statsmodels, and the tables that Python gets."""

import pickle

import numpy as np
import pandas as pd
import plumbfit
import polars as pl
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from statsmodels.stats.outliers_influence import variance_inflation_factor


def generated(rows, levels=3):
    random = np.random.default_rng(rows)
    a, b = random.normal(size=rows), random.uniform(1, 5, rows)
    frame = pd.DataFrame(
        {"a": a, "b": b + a / 2, "w": random.uniform(0.5, 2, rows), "c": random.integers(40, size=rows)}
    )
    frame["g"] = [f"l{code:03}" for code in random.integers(levels, size=rows)]
    frame["y"] = a - b + random.normal(size=40)[frame.c] + random.normal(size=rows)
    return frame.assign(z=(frame.y > -3).astype(int))


@pytest.mark.parametrize(("rows", "levels"), [(300, 3), (6000, 70), (300_000, 2)])
@pytest.mark.parametrize("kind", ["hc0", "hc1", "hc2", "hc3", "cluster"])
@pytest.mark.parametrize("formula", ["y ~ g + a + b", "y ~ 0 + a + b"])
def test_robust_errors(rows, levels, kind, formula):
    frame = generated(rows, levels)
    ours = plumbfit.fit(formula, frame, weights="w", **({"cluster": "c"} if kind == "cluster" else {"se": kind}))
    keywords = {"cov_kwds": {"groups": frame.c}} if kind == "cluster" else {}
    theirs = smf.wls(formula, frame, weights=frame.w).fit(cov_type=kind, use_t=True, **keywords)
    ours = pickle.loads(pickle.dumps(ours))
    assert_allclose(ours.covariance, theirs.cov_params(), rtol=1e-7, atol=1e-13)
    assert_allclose(ours.coefficients[["lower", "upper"]], theirs.conf_int(), rtol=1e-8)
    assert_allclose(ours.predict(frame[:5], std_error=True).std_error, theirs.get_prediction(frame[:5]).se_mean, 1e-8)
    assert_allclose(np.std(ours.draw(20_000)["a"]), theirs.bse["a"], rtol=0.06)
    if kind == "cluster" and len(theirs.params) > 40:
        assert ours.f_statistic is None
    else:
        assert_allclose([ours.f_statistic, ours.f_p_value], np.ravel([theirs.fvalue, theirs.f_pvalue]), 1e-6, 1e-290)


def test_logistic_bands_robust_errors_and_influence():
    frame = generated(500)
    model, fit = smf.logit("z ~ g + a + b", frame), plumbfit.fit("z ~ g + a + b", frame, method="logistic")
    theirs, fit = model.fit(disp=0), pickle.loads(pickle.dumps(fit))
    bounds = fit.predict(frame[:5], interval="confidence")[["lower", "upper"]]
    assert_allclose(bounds, theirs.get_prediction(frame[:5]).conf_int(), rtol=1e-6)
    rows, influence = fit.residuals(frame), theirs.get_influence()
    assert_allclose(
        rows[["leverage", "cooks_distance"]].T, [influence.hat_matrix_diag, influence.cooks_distance[0]], 1e-6
    )
    robust = plumbfit.fit("z ~ g + a + b", frame, method="logistic", se="hc0")
    assert_allclose(robust.coefficients.std_error, model.fit(disp=0, cov_type="hc0").bse, rtol=1e-6)


def test_inflation_factors_and_the_tables_of_anova_effect_and_compare():
    frame = generated(200)
    fit, theirs = plumbfit.fit("y ~ g + a + b", frame, anova=True), smf.ols("y ~ g + a + b", frame).fit()
    assert_allclose(list(fit.vif.values()), [variance_inflation_factor(theirs.model.exog, j) for j in range(1, 5)])
    assert_allclose(fit.anova.loc["a", "f_statistic"], theirs.tvalues["a"] ** 2)
    assert list(fit.effect("g").g) == ["l000", "l001", "l002"]
    models = plumbfit.compare(["y ~ a + b", "y ~ g + a + b"], frame).models
    assert_allclose(models.p_value, [np.nan, fit.anova.p_value["g"]])


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas])
def test_groups_come_as_one_long_table_with_keys_that_join(convert):
    frame = generated(2000)
    fit = plumbfit.fit("y ~ a", convert(frame), by=["c", "g"])
    table = fit.coefficients if convert is pd.DataFrame else fit.coefficients.to_pandas()
    assert list(table.columns[:4]) == ["c", "g", "name", "estimate"] and len(fit.groups) == 120
    slopes = frame.groupby(["c", "g"]).apply(lambda rows: np.polyfit(rows.a, rows.y, 1)[0]).rename("slope")
    joined = table[table.name == "a"].merge(slopes.reset_index())
    assert len(joined) == 120
    assert_allclose(joined.estimate, joined.slope)


def test_shards_are_merged_and_fits_updated():
    frame = generated(300)
    first = plumbfit.fit("y ~ a * g", frame[:100], weights="w")
    merged = plumbfit.merge([first, plumbfit.fit(first, frame[100:])])
    whole = plumbfit.fit("y ~ a * g", frame, weights="w").coefficients.std_error
    assert_allclose(merged.coefficients.std_error, whole, rtol=1e-12)
    assert_allclose(first.update(frame[100:]).coefficients.std_error, whole, rtol=1e-12)
    assert first.rows == 100


@pytest.mark.parametrize("first", range(4))
def test_truths_and_dates_are_one_level_in_every_format(first, tmp_path):
    frame = generated(60).assign(flag=[True, False] * 30, day=pd.to_datetime(["2024-01-01", "2024-03-05"]).repeat(30))
    frame.to_csv(tmp_path / "rows.csv", index=False)
    frame.to_parquet(tmp_path / "rows.parquet")
    sources = [frame, pl.from_pandas(frame), tmp_path / "rows.csv", tmp_path / "rows.parquet"]
    fit = pickle.loads(pickle.dumps(plumbfit.fit("y ~ a + factor(flag)", sources[first], by="day")))
    assert [group["name"] for group in fit.groups] == ["2024-01-01", "2024-03-05"]
    for rows in sources:
        assert_allclose(fit.predict(rows)["prediction"], fit.predict(sources[first])["prediction"])
        assert len(plumbfit.merge([fit, plumbfit.fit(fit, rows)]).update(rows).coefficients["name"]) == 6
    with pytest.raises(ValueError, match="`flag` is spelled both"):
        plumbfit.merge([plumbfit.fit("y ~ factor(flag)", rows) for rows in sources[:2]])


@pytest.mark.filterwarnings("ignore::plumbfit.FitWarning")
def test_new_rows_that_cannot_be_summed_with_the_old_are_refused(tmp_path):
    def table(text):
        (tmp_path / "rows.csv").write_text(text)
        return tmp_path / "rows.csv"

    fit = plumbfit.fit("y ~ p", table("y,p\n1,10%\n2,20%\n4,30%\n"), on_missing="fill")
    assert fit.update(table("y,p\n")).update(table("y,p\n5,40%\n")).rows == 4
    for add in (fit.update, lambda rows: plumbfit.fit(fit, rows)):
        with pytest.raises(ValueError, match="holds plain numbers here, but held percentages"):
            add(table("y,p\n5,40\n"))
        with pytest.raises(ValueError, match="had none when the model was fitted"):
            add(table("y,p\n5,\n6,1%\n"))
    fit = plumbfit.fit("y ~ x", table("y;x\n1,5;1.100,5\n2,5;1.300,5\n4,5;1.400,5\n"))
    with pytest.raises(ValueError, match="either of two numbers"):
        fit.predict(table("x\n1.200\n"))
