"""Fits to files of other shapes and in other wrappings."""

import gzip
import io
import json
import shlex
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import tables
from harness import HERE, PLUMB, RSCRIPT, Timed, run
from sklearn import linear_model

from .job import Job, job


def numeric_slopes(output: str) -> list[float]:
    return [row["estimate"] for row in json.loads(output)["coefficients"] if row["name"][1:].isdigit()]


def fitted(read: Callable[[], pl.DataFrame]) -> dict[str, Callable[[], Any]]:
    import sklearnex.linear_model

    def fit(model: Any, order: Any) -> Any:
        frame = read()
        return model.fit(frame.select("^x.*$").to_numpy(order=order), frame["y"].to_numpy()).coef_

    return {
        "Polars, scikit-learn": lambda: fit(linear_model.Ridge(1e-12, copy_X=False), "fortran"),
        "Polars, intelex": lambda: fit(sklearnex.linear_model.LinearRegression(), "c"),
    }


def plumb(formula: str, *arguments: object) -> Callable[[], list[float]]:
    return lambda: numeric_slopes(run(PLUMB, "fit", formula, *arguments, "--json"))


def plain() -> Path:
    return tables.csv("plain", lambda: tables.numbers(1_500_000, 15), 4)


@job("file: a pipe, 1.5M × 15")
def pipe() -> Job:
    def read() -> pl.DataFrame:
        with subprocess.Popen(["cat", plain()], stdout=subprocess.PIPE) as cat:
            return pl.read_csv(io.BytesIO(cat.communicate()[0]))

    line = shlex.join(["cat", str(plain())]) + " | " + shlex.join([str(PLUMB), "fit", "y ~ .", "-", "--json"])
    return Job(lambda: numeric_slopes(run("sh", "-c", line)), fitted(read))


@job("file: gzip, 1.5M × 15")
def compressed() -> Job:
    path = tables.cached("plain.csv.gz", lambda path: path.write_bytes(gzip.compress(plain().read_bytes(), 6)))
    return Job(plumb("y ~ .", path), fitted(lambda: pl.read_csv(path)))


@job("file: 1,000 files of 300 × 15")
def many() -> Job:
    def write(folder: Path) -> None:
        folder.mkdir()
        for index, part in enumerate(tables.numbers(300_000, 15).iter_slices(300)):
            part.write_csv(folder / f"{index:04}.csv", float_precision=4)

    folder = tables.cached("many", write)
    return Job(plumb("y ~ .", folder), fitted(lambda: pl.scan_csv(folder / "*.csv").collect()))


@job("file: 3 columns used of 100k × 500")
def few_of_many() -> Job:
    path, columns = tables.csv("broad", lambda: tables.numbers(100_000, 499), 4), ["y", "x7", "x250", "x480"]
    return Job(plumb("y ~ x7 + x250 + x480", path), fitted(lambda: pl.read_csv(path, columns=columns)))


@job("file: Parquet with snappy, 1.5M × 15")
def parquet() -> Job:
    path = tables.cached("plain.parquet", lambda path: pl.read_csv(plain()).write_parquet(path, compression="snappy"))
    return Job(plumb("y ~ .", path), fitted(lambda: pl.read_parquet(path)))


@job("file: Arrow, 1.5M × 15", "arrow", "ipc")
@job("file: JSON Lines, 1.5M × 15", "jsonl", "ndjson")
def other_format(extension: str, kind: str) -> Job:
    path = tables.cached(f"plain.{extension}", lambda path: getattr(pl.read_csv(plain()), f"write_{kind}")(path))
    return Job(plumb("y ~ .", path), fitted(lambda: getattr(pl, f"read_{kind}")(path)))


@job("file: logistic, 1.5M × 15")
def logistic() -> Job:
    import sklearnex.linear_model

    def fit(make: Any) -> Any:
        frame = pl.read_csv(plain())
        x = frame.select("^x.*$").to_numpy(order="c")
        x -= x.mean(axis=0)
        x /= (scales := x.std(axis=0))
        return make(C=np.inf, tol=1e-7).fit(x, frame["y"].to_numpy() > 0).coef_[0] / scales

    peers = {"scikit-learn": linear_model.LogisticRegression, "intelex": sklearnex.linear_model.LogisticRegression}
    fits = {f"Polars, {name}": lambda make=make: fit(make) for name, make in peers.items()}
    return Job(plumb("I(y > 0) ~ .", plain(), "--method", "logistic"), fits, digits=3)


@job("file: 1M × 5 and a factor of 5,000 levels", 5_000, "y ~ .", "y ~ x0 + x1 + x2 + x3 + x4 | f0")
@job("file: 1M × 5, a factor of 200 × a number", 200, "y ~ x1 + x2 + x3 + x4 + f0 + f0:x0", "y ~ x1+x2+x3+x4 | f0[x0]")
def factor(levels: int, ours: str, theirs: str) -> Job:
    path = tables.csv(f"levels{levels}", lambda: tables.with_factors(1_000_000, 5, [levels]))

    def fixest() -> Any:
        result = json.loads(run(RSCRIPT, HERE / "peers/fixest.R", path, "iid", theirs).splitlines()[-1])
        return Timed(result["seconds"], result["estimate"])

    return Job(plumb(ours, path), {"fread, fixest": fixest})
