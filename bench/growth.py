"""Time and memory at ten times the rows, and with them ten times the groups, clusters and levels."""

import gzip
import shlex
from collections.abc import Iterator
from pathlib import Path

import polars as pl
import tables
from harness import PLUMB, WORK, best_time, run, run_measured, seconds

ROWS = 500_000
NUMBERS = "x0 + x1 + x2 + x3 + x4"
PLAIN = f"y ~ {NUMBERS} + f0"

# `f0` has 12 levels, and `f1` one for every 500 rows.
JOBS = {
    "least squares": f"fit '{PLAIN}' {{csv}} -o {{model}}",
    "from Parquet": f"fit '{PLAIN}' {{parquet}}",
    "from gzip": f"fit '{PLAIN}' {{gzip}}",
    "from JSON Lines": f"fit '{PLAIN}' {{jsonl}}",
    "a growing factor": f"fit 'y ~ {NUMBERS} + f1' {{csv}}",
    "splines": "fit 'y ~ ns(x0, 5) + ns(x1, 5)' {csv}",
    "lasso": f"fit '{PLAIN}' {{csv}} --method lasso",
    "ridge, leave-one-out": f"fit '{PLAIN}' {{csv}} --method ridge --folds loo",
    "hc3": f"fit '{PLAIN}' {{csv}} --se hc3",
    "clusters": f"fit '{PLAIN}' {{csv}} --cluster f1",
    "groups": f"fit 'y ~ {NUMBERS}' {{csv}} --by f1",
    "logistic": f"fit 'I(y > 0) ~ {NUMBERS} + f0' {{csv}} --method logistic",
    "SGD, three epochs": f"fit '{PLAIN}' {{csv}} --solver sgd --epochs 3",
    "perceptron, three epochs": f"fit 'I(y > 0) ~ {NUMBERS}' {{csv}} --method perceptron --epochs 3",
    "tune": "tune 'y ~ poly(x0, M)' {csv} --vary M=0..9",
    "report": f"fit '{PLAIN}' {{csv}} --report {{out}}.html",
    "predict": "predict {model} {csv} --interval prediction -o {out}.csv",
    "predict to Parquet": "predict {model} {csv} --keep f1 -o {out}.parquet",
    "residuals": "residuals {model} {csv} -o {out}.csv",
    "score": "score {model} {csv}",
    "transform": "transform '~ x0 * x1 + f0' {csv} -o {out}.csv",
}


def files(count: int) -> dict[str, Path]:
    name = f"growth{count}"
    csv = tables.csv(name, lambda: tables.with_factors(count, 5, [12, count // 500]))
    return {
        "csv": csv,
        "parquet": tables.cached(f"{name}.parquet", lambda path: pl.read_csv(csv).write_parquet(path)),
        "gzip": tables.cached(f"{name}.csv.gz", lambda path: path.write_bytes(gzip.compress(csv.read_bytes(), 1))),
        "jsonl": tables.cached(f"{name}.jsonl", lambda path: pl.read_csv(csv).write_ndjson(path)),
        "model": WORK / f"{name}.json",
        "out": WORK / "ours",
    }


def measure(line: str, paths: dict[str, Path]) -> tuple[float, float]:
    command = [PLUMB, *(word.format_map(paths) for word in shlex.split(line))]
    return best_time(lambda: run(*command), 0.5)[0], run_measured(*command).megabytes


def rows(only: str) -> Iterator[dict[str, str]]:
    sizes = [files(ROWS), files(10 * ROWS)]
    for name, line in JOBS.items():
        # The first makes the model that later ones apply.
        if only in name or "-o {model}" in line:
            (time, memory), (later_time, later_memory) = (measure(line, paths) for paths in sizes)
            yield {
                "job": name,
                "500,000 rows": seconds(time),
                "5 million": seconds(later_time),
                "times as long": f"{later_time / time:.1f}",
                "memory": f"{memory:.0f} to {later_memory:.0f} MB",
            }
