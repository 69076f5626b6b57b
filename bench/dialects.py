"""What other ways of saving one table cost, per byte, beside the clean file."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import polars as pl
import tables
from harness import PLUMB, best_time, run, seconds

ROWS, COLUMNS = 1_500_000, 12


def with_gaps(frame: pl.DataFrame) -> pl.DataFrame:
    random = np.random.default_rng(2)
    return frame.with_columns(
        pl.when(pl.Series(random.random(ROWS) > 0.05)).then(pl.col(name)) for name in frame.columns
    )


WRITERS: dict[str, Callable[[pl.DataFrame, Path], object]] = {
    "clean": lambda frame, path: frame.write_csv(path, float_precision=5),
    "semicolons, decimal commas": lambda frame, path: frame.write_csv(
        path, float_precision=5, separator=";", decimal_comma=True
    ),
    "CRLF": lambda frame, path: frame.write_csv(path, float_precision=5, line_terminator="\r\n"),
    "all quoted": lambda frame, path: frame.write_csv(path, float_precision=5, quote_style="always"),
    "5% of cells empty": lambda frame, path: with_gaps(frame).write_csv(path, float_precision=5),
    "5% of cells NA": lambda frame, path: with_gaps(frame).write_csv(path, float_precision=5, null_value="NA"),
}


def rows(only: str) -> Iterator[dict[str, str]]:
    cases = [(name, "y ~ .", name) for name in WRITERS] + [("clean, 2 of 13 columns used", "y ~ x0", "clean")]
    clean = 0.0
    for label, formula, name in (case for case in cases if only in case[0] or case[0] == "clean"):
        path = tables.cached(f"{name}.csv", lambda path, name=name: WRITERS[name](tables.numbers(ROWS, COLUMNS), path))
        time, _ = best_time(lambda formula=formula, path=path: run(PLUMB, "fit", formula, path), budget=1.0)
        clean = clean or time / path.stat().st_size
        yield {"1.5M × 12": label, "plumb": seconds(time), "time per byte": f"{time / path.stat().st_size / clean:.2f}"}
