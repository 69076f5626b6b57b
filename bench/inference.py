"""Fits by group, clustered errors, and the cost of a report."""

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import plumbfit
import polars as pl
import polars_ds
import tables
from files import CASES
from harness import HERE, PLUMB, RSCRIPT, WORK, against, best_time, check_agreement, run, run_measured, seconds


def with_key(rows: int, columns: int, keys: int) -> pl.DataFrame:
    """The keys come in random order, which is the hard case."""
    return tables.numbers(rows, columns).with_columns(g=np.random.default_rng(2).integers(keys, size=rows))


def groups(name: str) -> dict[str, str]:
    frame, xs = with_key(5_000_000, 5, 50_000), [f"x{j}" for j in range(5)]
    ours, table = best_time(lambda: plumbfit.fit("y ~ .", frame, by="g").coefficients)
    slopes = table.filter(pl.col("name") == "x0")

    def theirs(function: object) -> tuple[float, pl.Series]:
        time, result = best_time(lambda: frame.group_by("g").agg(fit=function(*xs, target="y", add_bias=True)))
        return time, result.sort("g")["fit"].list.first()

    (whole, reports), (bare, estimates) = theirs(polars_ds.lin_reg_report), theirs(polars_ds.lin_reg)
    check_agreement("polars-ds", slopes["std_error"], reports.struct.field("std_err"))
    check_agreement("polars-ds", slopes["estimate"], estimates)
    alone = {"the peer's estimates alone": f"{seconds(bare)}, {bare / ours:.1f}×"}
    return {"job": name} | against(ours, {"peer": whole}) | alone


def clusters(name: str) -> dict[str, str]:
    path = tables.csv("clustered", lambda: with_key(10_000_000, 8, 10_000))
    ours, output = best_time(lambda: run(PLUMB, "fit", "y ~ .", path, "--cluster", "g", "--json"))
    peer = json.loads(run(RSCRIPT, HERE / "peers/fixest.R", path, "g").splitlines()[-1])
    check_agreement("fixest", [row["std_error"] for row in json.loads(output)["coefficients"][1:]], peer["std_error"])
    return {"job": name} | against(ours, {"peer": peer["seconds"]})


def report(name: str, path: Path) -> dict[str, str]:
    command, page = [PLUMB, "fit", "y ~ .", path], WORK / "report.html"
    (alone, _), (both, _) = best_time(lambda: run(*command)), best_time(lambda: run(*command, "--report", page))
    megabytes = run_measured(*command, "--report", page).megabytes
    cells = {"fit": seconds(alone), "with its report": seconds(both), "times as long": f"{both / alone:.1f}"}
    return (
        {"report of": name} | cells | {"memory": f"{megabytes:.0f} MB", "page": f"{page.stat().st_size / 1e6:.1f} MB"}
    )


def rows(only: str) -> Iterator[dict[str, str]]:
    jobs = {
        "50,000 groups in 5M × 5, against polars-ds": groups,
        "10,000 clusters in a CSV of 10M × 8, against fread and fixest": clusters,
    }
    yield from (job(name) for name, job in jobs.items() if only in name)
    yield from (report(name, make()) for name, make in CASES.items() if only in f"report of {name}")
