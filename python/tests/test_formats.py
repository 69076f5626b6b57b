"""Files that other programs wrote give the fit of the table that was written."""

import datetime

import openpyxl
import pandas as pd
import plumbfit
import polars as pl
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet
import pytest
from numpy.testing import assert_allclose

FORMULA = "y ~ a + b + g + day"
pytestmark = pytest.mark.filterwarnings("ignore:`day` holds dates")


def parquet(**settings):
    return lambda frame, path: pyarrow.parquet.write_table(pa.table(frame), path, **settings)


def compressed(codec):
    def write(frame, path):
        with pa.CompressedOutputStream(str(path), codec) as stream:
            stream.write(frame.to_csv(index=False).encode())

    return write


WRITERS = {
    **{f"{codec}.parquet": parquet(compression=codec) for codec in ["none", "snappy", "gzip", "brotli", "lz4", "zstd"]},
    "groups.parquet": parquet(
        row_group_size=700, data_page_size=512, data_page_version="2.0", write_page_checksum=True
    ),
    "int96.parquet": parquet(use_deprecated_int96_timestamps=True),
    "categories.parquet": lambda frame, path: frame.astype({"g": "category"}).to_parquet(path),
    "polars.parquet": lambda frame, path: pl.from_pandas(frame).write_parquet(path),
    "lz4.feather": lambda frame, path: frame.to_feather(path),
    "zstd.arrow": lambda frame, path: pl.from_pandas(frame).write_ipc(path, compression="zstd"),
    "stream.arrows": lambda frame, path: pl.from_pandas(frame).write_ipc_stream(path),
    "rows.jsonl": lambda frame, path: pl.from_pandas(frame).write_ndjson(path),
    "book.xlsx": lambda frame, path: frame.to_excel(path, startrow=2, startcol=1),
    "rows.csv.gz": compressed("gzip"),
    "rows.csv.zst": compressed("zstd"),
    "indexed.csv": lambda frame, path: frame.to_csv(path),
    "german.csv": lambda frame, path: frame.to_csv(
        path, sep=";", decimal=",", date_format="%d.%m.%Y %H:%M", encoding="cp1252"
    ),
    "utf16.txt": lambda frame, path: frame.to_csv(path, sep="\t", encoding="utf-16", index=False),
    "aligned.txt": lambda frame, path: path.write_text(
        frame.assign(day=frame.day.dt.strftime("%FT%T")).to_string(index=False, float_format=str)
    ),
}


@pytest.fixture
def dated(frame):
    days = [datetime.datetime(2024, 1, 1) + datetime.timedelta(hours=7 * row % 1000) for row in range(len(frame))]
    return frame.assign(day=days, g=frame.g.replace("q", "é"), a=frame.a.mask(frame.b == 7))


@pytest.mark.filterwarnings("ignore:Dropped")
@pytest.mark.parametrize("name", WRITERS)
def test_each_format(name, dated, tmp_path):
    WRITERS[name](dated, tmp_path / name)
    got, want = plumbfit.fit(FORMULA, tmp_path / name), plumbfit.fit(FORMULA, dated)
    assert (got.notes, list(got.coefficients.name)) == (want.notes, list(want.coefficients.name))
    assert_allclose(got.coefficients.estimate, want.coefficients.estimate, rtol=1e-9)


@pytest.mark.parametrize("name", [name for name in WRITERS if not name.endswith(("csv", "txt"))])
def test_a_cut_off_file_is_never_fitted(name, dated, tmp_path):
    WRITERS[name](dated, path := tmp_path / name)
    whole = path.read_bytes()
    for length in (20, len(whole) // 2, len(whole) - 5):
        path.write_bytes(whole[:length])
        with pytest.raises(ValueError, match=name):
            plumbfit.fit(FORMULA, path)


def test_a_partitioned_folder_gives_its_keys_as_columns(frame, tmp_path):
    frame.assign(b=frame.b % 3).to_parquet(tmp_path, partition_cols=["g", "b"])
    want = plumbfit.fit("y ~ a + g * b", frame.assign(b=frame.b % 3)).coefficients.estimate
    assert_allclose(plumbfit.fit("y ~ a + g * b", tmp_path).coefficients.estimate, want, rtol=1e-12)


def test_a_workbook_names_its_sheets_and_its_bad_cells(tmp_path):
    book = openpyxl.Workbook()
    for title, rows in [("Good", [[1, 2], [2, 3], [3, 5]]), ("Bad", [[1, 2], ["12 m2", 3], [3, 5], [4, 4]])]:
        sheet = book.create_sheet(title)
        for row in [["A title"], [], ["x", "y"], *rows]:
            sheet.append(row)
    book.create_sheet("Stray")["A1"] = book["Stray"]["XFD1048576"] = 1
    book.save(path := tmp_path / "book.xlsx")
    with pytest.warns(plumbfit.FitWarning, match="Read the sheet `Good`"):
        assert plumbfit.fit("y ~ x", path).coefficients.estimate["x"] == 1.5
    for sheet, words in [("bad", "line 5: column `x`"), (4, "stray cells"), ("Other", "`Good`, `Bad`")]:
        with pytest.raises(ValueError, match=words):
            plumbfit.fit("y ~ x", path, sheet=sheet)


@pytest.mark.parametrize("name", ["rows.jsonl", "book.xlsx"])
def test_typed_numbers_keep_their_spelling_as_levels_and_when_copied(name, tmp_path):
    codes = ["a", 101.205, "b", "101.2050", -1.234, "c", "d", "e"]
    table = pd.DataFrame({"y": range(16), "code": codes * 2})
    path = tmp_path / name
    table.to_excel(path, index=False) if name == "book.xlsx" else table.to_json(path, orient="records", lines=True)
    fit = plumbfit.fit("y ~ 0 + code", path)
    assert sorted(fit.coefficients.name) == sorted(f"code[{code}]" for code in codes)
    assert list(fit.predict(path, keep=["code"]).code[:8]) == list(map(str, codes))


def test_many_small_files_give_the_folds_of_one_and_name_a_bad_cell(tmp_path):
    lines = [f"{row * 37 % 101},{row},{'pqr'[row // 150]}\n" for row in range(400)]
    (tmp_path / "whole.csv").write_text("y,x,g\n" + "".join(lines))
    (parts := tmp_path / "parts").mkdir()
    for index in range(12):
        (parts / f"{index:02}.csv").write_text("y,x,g\n" + "".join(lines[40 * index : 40 * index + 40]))
    whole, stacked = (plumbfit.fit("y ~ x + g", path, folds=7) for path in (tmp_path / "whole.csv", parts))
    assert stacked.validation_rmse == pytest.approx(whole.validation_rmse, rel=1e-13)
    (parts / "05.csv").write_text("y,x,g\n1,2,p\n3,oops,p\n")
    with pytest.raises(ValueError, match=r"05\.csv, line 3.*oops"):
        plumbfit.fit("y ~ x + g", parts)
