import json
import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
import threading
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import plumbfit
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal


def python(*arguments):
    return subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, text=True, check=True).stdout


def test_the_command_and_python_share_their_model_file(frame, tmp_path):
    frame.to_csv(data := tmp_path / "data.csv", index=False)
    plumb = Path(sys.executable).with_name("plumb")
    printed = python(plumb, "fit", "y ~ a * g", data, "--method", "bayes", "-o", tmp_path / "command.json")
    fit = plumbfit.fit("y ~ a * g", data, method="bayes")
    fit.save(tmp_path / "python.json")
    assert repr(fit) == printed.rstrip()
    assert plumbfit.load(tmp_path / "command.json").to_dict() == fit.to_dict()
    assert json.loads(python(plumb, "show", tmp_path / "python.json", "--json")) == fit.to_dict()


def test_a_fit_pickles_whole(frame):
    fit = plumbfit.fit("y ~ bs(a, 5) + g", frame)
    copy = pickle.loads(pickle.dumps(fit))
    assert copy.predict(frame, interval="confidence").equals(fit.predict(frame, interval="confidence"))
    assert_allclose(np.sqrt(np.diag(copy.covariance)), fit.coefficients.std_error)


def test_names_stay_text_in_a_notebook():
    with pytest.warns(plumbfit.FitWarning):
        fit = plumbfit.fit("y ~ .", {"<script>": [1, 2, 3, None, 5], "y": [1, 3, 2, 4, 6]})
    assert "<script>" not in fit._repr_html_()
    assert fit._repr_html_().count("&lt;script&gt;") == 2


def test_notes_are_warnings_or_errors_in_pythons_terms(frame):
    holed = frame.assign(a=frame.a.where(frame.b < 10))
    with pytest.warns(plumbfit.FitWarning, match='on_missing="fill"') as caught:
        plumbfit.fit("y ~ a", holed)
    assert (caught[0].message.kind, caught[0].filename) == ("missing", __file__)
    with pytest.raises(ValueError, match="strict= refuses"):
        plumbfit.fit("y ~ a", holed, strict=["missing"])


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"wieghts": "w"}, TypeError, "did you mean 'weights'"),
        ({"weights": np.ones(3)}, TypeError, "name of a column"),
        ({"method": "lars"}, ValueError, "elastic-net"),
        ({"confidence": "high"}, TypeError, "confidence"),
        ({"confidence": float("nan")}, ValueError, "confidence is nan"),
        ({"folds": 2.5}, ValueError, "whole number or 'loo'"),
        ({"standardize": False}, ValueError, "standardize=False is not available"),
        ({"delimiter": ";"}, ValueError, "reading files"),
        ({"threads": 0}, ValueError, "at least 1"),
        ({"strict": "nonsense"}, ValueError, "aliased"),
    ],
)
def test_bad_options_are_named(options, error, words, frame):
    with pytest.raises(error, match=words):
        plumbfit.fit("y ~ a", frame, **options)


def test_tune_finds_the_degree_and_keeps_its_model(frame, capsys):
    curved = frame.assign(y=frame.y + frame.a**3)
    tuning = plumbfit.tune("y ~ poly(a, M) + b + g", curved, vary={"M": range(7)}, folds="loo")
    assert (tuning.best, list(tuning.points.value)) == (3, list(range(7)))
    assert tuning.points.train.is_monotonic_decreasing
    assert tuning.fit.coefficients.estimate["a^3"] == pytest.approx(1, abs=0.03)
    tuning.plot()
    assert "solid: validation" in capsys.readouterr().out


def test_validation_and_test_tables_are_used_as_such(frame):
    parts = {"validation": frame[2000:2500], "test": frame[2500:]}
    fit = plumbfit.fit("y ~ a + g", frame[:2000], method="ridge", penalties=np.logspace(-2, 4, 7), **parts)
    scores = [fit.score(part)["rmse"] for part in parts.values()]
    assert_allclose([fit.validation_rmse, fit.test["rmse"]], scores)


def test_transform_makes_a_formulas_or_a_models_columns(frame):
    fit = plumbfit.fit("y ~ ns(a, 2) + g", frame)
    columns = plumbfit.transform(fit, frame.tail(5))
    assert columns.equals(plumbfit.transform("~ ns(a, 2) + g", frame).tail(5))
    estimates = fit.coefficients.estimate
    assert_allclose(columns @ estimates[1:] + estimates["(Intercept)"], fit.predict(frame.tail(5)).prediction)


def test_draws_are_seeded_and_spread_as_the_posterior(frame):
    fit = plumbfit.fit("y ~ a + g", frame, method="bayes", prior={"a": (0, 0.01)})
    draws = fit.draw(20_000, seed=3)
    assert draws.equals(fit.draw(20_000, seed=3))
    assert_allclose(draws.std(), fit.coefficients.std_error, rtol=0.03)


def test_it_imports_and_fits_without_the_optional_libraries():
    script = """
import sys
sys.modules.update(dict.fromkeys(["pandas", "polars", "pyarrow", "sklearn", "scipy"]))
import plumbfit
assert "numpy" not in sys.modules
print(plumbfit.fit("y ~ x", {"x": [1, 2, 3], "y": [2, 3, 5]}).coefficients["estimate"][1])
"""
    assert python("-c", script) == "1.5\n"


def endless_fit():
    """Hours of work from no memory: one row, repeated."""
    values = np.broadcast_to(1.0, 10**12)
    return plumbfit.fit("y ~ x", {"x": values, "y": values})


def test_other_threads_run_and_ctrl_c_interrupts():
    # The timer's thread can send its signal only if the fit has released the GIL.
    threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        endless_fit()


def slope(seed):
    x = np.random.default_rng(seed).normal(size=2_000_000)
    return plumbfit.fit("y ~ x", {"x": x, "y": np.sin(x)}, threads=3).to_dict()["coefficients"][1]["estimate"]


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_it_works_in_a_process_forked_after_it_ran():
    want = [slope(0), slope(1)]
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert pool.map_async(slope, [0, 1]).get(timeout=120) == want


def test_a_report_cannot_replace_the_data(frame, tmp_path):
    frame.to_csv(path := tmp_path / "rows.csv")
    for call in (partial(plumbfit.fit, "y ~ a"), partial(plumbfit.tune, "y ~ poly(a, M)", vary="M=1..2")):
        with pytest.raises(ValueError, match=r"ends in \.html"):
            call(path, report=path)
    assert len(pd.read_csv(path)) == len(frame)


def test_a_fit_like_another_follows_what_is_given_and_what_that_knew(frame, tmp_path):
    first = plumbfit.fit("y ~ a", frame, method="ridge", penalty=9, standardize=False)
    assert not plumbfit.fit(first, frame).standardized
    assert plumbfit.fit(first, frame, standardize=True).standardized
    (tmp_path / "first.csv").write_text("a;y\n1,5;2\n2,5;3\n4,5;7\n")
    (tmp_path / "next.csv").write_text("a,y\n1.200,2\n2.300,3\n4.500,7\n")
    with pytest.raises(ValueError, match="either of two numbers"):
        plumbfit.fit(plumbfit.fit("y ~ a", tmp_path / "first.csv"), tmp_path / "next.csv")


def test_options_for_reading_go_to_whichever_table_is_a_file(frame, tmp_path):
    frame.to_csv(path := tmp_path / "rows.csv", sep=":")
    fit = plumbfit.fit("y ~ a", frame, validation=path, delimiter=":")
    assert fit.validation_rmse == pytest.approx(fit.sigma_ml)
    for option, error in [
        ({"header": 0}, "header=0"),
        ({"skip": -1}, "skip=-1"),
        ({"penalty": np.nan}, "penalty is nan"),
    ]:
        with pytest.raises((TypeError, ValueError), match=error):
            plumbfit.fit("y ~ a", path, **option)


def test_too_many_draws_are_refused(frame):
    with pytest.raises(ValueError, match="Draw fewer"):
        plumbfit.fit("y ~ a", frame).draw(10**8)


@pytest.mark.filterwarnings("ignore::plumbfit.FitWarning")
@pytest.mark.parametrize("options", [{}, {"weights": "w"}, {"se": "hc1"}, {"method": "bayes"}])
@pytest.mark.parametrize("formula", ["y ~ a * g + b", "y ~ poly(b, 7) + g"])
def test_coverage_counts_the_rows_within_their_intervals(frame, formula, options):
    fit = plumbfit.fit(formula, frame[:25], **options)
    bounds = fit.predict(frame, interval="prediction", confidence=0.6)
    assert fit.score(frame, confidence=0.6)["coverage"] == frame.y.between(bounds.lower, bounds.upper).mean()


@pytest.mark.filterwarnings("ignore::plumbfit.FitWarning")
def test_a_long_transform_is_the_same_in_every_library(frame):
    long = pd.concat([frame] * 20, ignore_index=True).rename(index=lambda row: 2 * row)
    long.loc[[14, 80_000], "a"] = np.nan
    formula, names = "~ poly(a, b, 4) + g * w", ["a", "b", "g", "w"]
    ours = plumbfit.transform(formula, long)
    theirs = plumbfit.transform(formula, pl.DataFrame({name: long[name].tolist() for name in names}))
    assert_array_equal(ours.to_numpy(), theirs.to_numpy())
    assert list(ours) == theirs.columns and ours.index.equals(long.index) and ours.loc[14].isna().all()
