"""Every kind of table and of column gives the same fit, and gets its results in kind."""

import datetime
import decimal

import duckdb
import numpy as np
import pandas as pd
import plumbfit
import polars as pl
import pyarrow as pa
import pyarrow.dataset
import pytest
from numpy.testing import assert_allclose

FORMULA = "y ~ ns(a, 3) + b * g"

KINDS = {
    "pandas": (lambda frame: frame, pd.DataFrame),
    "pandas with Arrow types": (lambda frame: frame.convert_dtypes(dtype_backend="pyarrow"), pd.DataFrame),
    "Polars": (pl.from_pandas, pl.DataFrame),
    "lazy Polars": (lambda frame: pl.from_pandas(frame).lazy().filter(pl.col("b") > 0), pl.DataFrame),
    "PyArrow": (pa.table, pa.Table),
    "dataset": (lambda frame: pyarrow.dataset.dataset(pa.table(frame)), pa.Table),
    "stream": (lambda frame: pa.table(frame).to_reader(max_chunksize=700), pa.Table),
    "DuckDB": (duckdb.from_df, pa.Table),
    "arrays": (lambda frame: {name: frame[name].to_numpy() for name in frame}, dict),
    "lists": (lambda frame: frame.to_dict("list"), dict),
    "records": (lambda frame: frame.to_records(index=False), dict),
}


def estimates(fit):
    return [row["estimate"] for row in fit.to_dict()["coefficients"]]


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_table(kind, frame):
    convert, result_type = KINDS[kind]
    want = plumbfit.fit(FORMULA, frame, weights="w", test=0.25)
    fit = plumbfit.fit(FORMULA, convert(frame), weights="w", test=0.25)
    assert_allclose(estimates(fit), estimates(want), rtol=1e-11)
    assert isinstance(fit.coefficients, result_type)

    inside = frame[frame.a.abs() < 1]
    predicted = fit.predict(convert(inside.reset_index(drop=True)), interval="prediction", keep=["g", "b"])
    assert isinstance(predicted, result_type)
    assert_allclose(np.array(predicted["upper"]), want.predict(inside, interval="prediction").upper, rtol=1e-11)
    assert np.array(predicted["g"]).tolist() == inside.g.tolist()
    assert np.array(predicted["b"]).tolist() == inside.b.tolist()


DAYS = [0, 1, None, 3, 4, 10]
Y = [2.0, 3.0, 9.0, 4.0, 7.0, 9.0]


def each(make):
    return [None if day is None else make(day) for day in DAYS]


EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.timezone.utc)
NUMBERS = {
    "int8": pa.array(DAYS, pa.int8()),
    "uint64": pa.array(DAYS, pa.uint64()),
    "f32": pa.array(DAYS, pa.float32()),
    "decimal": pa.array(each(decimal.Decimal), pa.decimal128(9, 2)),
    "date": pa.array(each(lambda day: EPOCH.date() + datetime.timedelta(day))),
    "timestamp": pa.array(each(lambda day: EPOCH + datetime.timedelta(day)), pa.timestamp("ns", "Asia/Tokyo")),
    "duration": pa.array(each(datetime.timedelta)),
}
ROUTES = {
    "PyArrow": lambda table: table,
    "Polars": pl.from_arrow,
    "pandas": lambda table: table.to_pandas(),
    "nullable pandas": lambda table: table.to_pandas().convert_dtypes(),
    "pandas with Arrow types": lambda table: table.to_pandas(types_mapper=pd.ArrowDtype),
    "lists": lambda table: table.to_pydict(),
}


@pytest.mark.filterwarnings("ignore::plumbfit.FitWarning")
@pytest.mark.parametrize("route", ROUTES)
def test_each_kind_of_column(route):
    for name, column in NUMBERS.items():
        fit = plumbfit.fit("y ~ x", ROUTES[route](pa.table({"x": column, "y": Y})))
        assert_allclose(estimates(fit), np.polyfit([0, 1, 3, 4, 10], [2, 3, 4, 7, 9], 1)[::-1], err_msg=name)
    words = pa.array(each(lambda day: "low" if day < 2 else "up"))
    for column, name in [
        (words, "x[up]"),
        (words.dictionary_encode(), "x[up]"),
        (pa.array(each(lambda day: day >= 2)), "x"),
    ]:
        fit = plumbfit.fit("y ~ x", ROUTES[route](pa.table({"x": column, "y": Y})))
        assert (fit.rows_dropped, fit.to_dict()["coefficients"][1]["name"]) == (1, name)
        assert_allclose(estimates(fit), [2.5, 25 / 6])


def test_numbers_are_levels_only_where_the_table_or_the_formula_says_so():
    frame = pd.DataFrame({"x": [6.0, 10.0, 6.0, 10.0, 7.5], "y": Y[:5]})
    for formula, data in [("y ~ factor(x)", frame), ("y ~ x", frame.astype({"x": "category"}))]:
        assert list(plumbfit.fit(formula, data).coefficients.name) == ["(Intercept)", "x[7.5]", "x[10]"]
    with pytest.raises(ValueError, match=r'numbers, apart from "\?"'):
        plumbfit.fit("y ~ x", frame.assign(x=["1", "2", "?", "4", "5"]))


def test_a_pandas_index_survives_and_a_gap_stays_in_its_row(frame):
    new = frame.head(3).assign(a=[0.0, np.nan, 1.0]).set_axis(pd.MultiIndex.from_tuples([("z", 1), ("a", 2), ("z", 1)]))
    with pytest.warns(plumbfit.FitWarning, match="1 row with a value that is missing"):
        predicted = plumbfit.fit("y ~ a", frame).predict(new, keep="g")
    assert predicted.index.equals(new.index)
    assert predicted.prediction.isna().tolist() == [False, True, False]


def test_a_lazy_frame_is_streamed_and_only_its_needed_columns_are_computed():
    def never(column):
        raise AssertionError("an unused column was computed")

    lazy = pl.LazyFrame({"x": np.arange(400_000.0)}).with_columns(y=pl.col("x") * 2 + pl.col("x") % 3)
    lazy = lazy.with_columns(unused=pl.col("x").map_batches(never, return_dtype=pl.Float64))
    assert_allclose(estimates(plumbfit.fit("y ~ x", lazy)), [1, 2], rtol=1e-4)


def test_an_error_in_the_users_own_stream_is_not_a_fit_to_its_first_part(frame):
    def batches():
        yield from pa.table(frame).to_batches()
        raise RuntimeError("the connection broke")

    with pytest.raises(ValueError, match="the connection broke"):
        plumbfit.fit("y ~ a", pa.RecordBatchReader.from_batches(pa.table(frame).schema, batches()))


@pytest.mark.parametrize(
    ("data", "error", "words"),
    [
        (np.ones((3, 2)), TypeError, "plumbfit.sklearn"),
        (None, TypeError, "not a NoneType"),
        ({"x": [1, 2], "y": [1, 2, 3]}, ValueError, "has 3 values"),
        ({"x": np.ones((2, 2)), "y": [1, 2]}, ValueError, "one dimension"),
        ({"x": np.ones(2, complex), "y": [1, 2]}, TypeError, "complex"),
        ({"x": [], "y": []}, ValueError, "no rows"),
        ({}, ValueError, "no column"),
        ({"xx": [1, 2], "y": [1, 2]}, ValueError, "did you mean `xx`"),
        (pa.table({"x": [[1], [2]], "y": [1, 2]}), ValueError, "neither numbers nor text"),
        (pa.chunked_array([[1, 2]]), TypeError, "not a table"),
        (pd.DataFrame([[1, 2, 3]], columns=["x", "x", "y"]), ValueError, "several columns"),
        ("absent.csv", FileNotFoundError, "absent.csv"),
    ],
)
def test_bad_data_raises_what_a_python_user_expects(data, error, words):
    with pytest.raises(error, match=words):
        plumbfit.fit("y ~ x", data)


@pytest.mark.parametrize("kind", ["int64", "uint64", "Int64", "UInt64", "object", "list"])
def test_identifiers_of_64_bits_stay_apart(frame, kind):
    first = 2**64 - 9 if kind.lower() == "uint64" else 1234567890123456789
    ids = [first + int(b) % 4 for b in frame.b]
    data = frame.assign(ID=pd.Series(ids, dtype=kind)) if kind != "list" else {"y": frame.y, "a": frame.a, "ID": ids}
    want = plumbfit.fit("y ~ a + factor(ID)", frame.assign(ID=[str(each) for each in ids]))
    fit = plumbfit.fit("y ~ a + factor(ID)", data)
    assert fit.to_dict()["coefficients"] == want.to_dict()["coefficients"]
    assert len(plumbfit.fit("y ~ a", data, by="ID").groups) == 4
    assert list(fit.predict(data, keep="id")["id"]) == ids


def test_a_gap_among_such_identifiers_is_missing(frame):
    frame["id"] = pd.array([None, *(2**60 + frame.b[1:] % 3)], dtype="Int64")
    with pytest.warns(plumbfit.FitWarning, match="Dropped 1 of"):
        assert len(plumbfit.fit("y ~ factor(id)", frame).coefficients) == 3


def test_a_column_that_only_resembles_a_name_is_not_read(frame):
    fit = plumbfit.fit("price ~ a", frame.assign(price=frame.y))
    assert len(fit.predict(frame.assign(prices=[[1]] * len(frame)))) == len(frame)
    with pytest.raises(ValueError, match="did you mean `prices`"):
        fit.score(frame.assign(prices=[[1]] * len(frame)))


def test_dates_have_one_name_as_categories_too(frame):
    frame["day"] = pd.Timestamp("2024-03-01") + pd.to_timedelta(frame.b % 2, "D")
    assert plumbfit.fit("y ~ day", frame.astype({"day": "category"})).coefficients.index[1] == "day[2024-03-02]"


@pytest.mark.filterwarnings("ignore::plumbfit.FitWarning")
def test_columns_read_in_place_give_the_same_as_copies(frame):
    long = pd.concat([frame] * 30, ignore_index=True)
    long.loc[[5, 40_000], "y"] = np.nan
    # The first has NaN where the second has nulls, which only a copy can mark.
    lent = pa.table({name: pa.array(long[name].to_numpy()) for name in long}).slice(3)
    copied = pa.Table.from_pandas(long).slice(3)
    for options in [{}, {"weights": "w", "folds": 3}, {"by": "g"}, {"test": 0.3}]:
        fits = [plumbfit.fit("y ~ a * b", table, **options) for table in (lent, copied, long[3:])]
        assert fits[0].to_dict() == fits[1].to_dict()
        predictions = [fits[0].predict(table)["prediction"].to_numpy() for table in (lent, long[3:])]
        np.testing.assert_array_equal(*predictions)
