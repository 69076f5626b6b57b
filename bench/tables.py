"""Generated tables, written once into the work folder."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl
from harness import WORK


def regression(rows: int, columns: int, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Columns of mixed scales and offsets that share a common factor, and a noisy response."""
    random = np.random.default_rng(seed)
    scales = 10 ** random.uniform(0, 2, columns)
    x = random.standard_normal((rows, columns))
    x += 0.3 * random.standard_normal((rows, 1)) + random.uniform(-1, 1, columns)
    x *= scales
    y = x @ (random.standard_normal(columns) / scales) + np.sqrt(columns) * random.standard_normal(rows)
    return x, y


def numbers(rows: int, columns: int) -> pl.DataFrame:
    x, y = regression(rows, columns)
    return pl.DataFrame({"y": y} | {f"x{j}": x[:, j] for j in range(columns)})


def with_factors(rows: int, columns: int, levels: list[int]) -> pl.DataFrame:
    random = np.random.default_rng(1)
    frame = numbers(rows, columns)
    for index, count in enumerate(levels):
        codes = random.integers(count, size=rows)
        names = pl.Series(f"f{index}", [f"level{code}" for code in range(count)])
        frame = frame.with_columns(names.gather(codes), pl.col("y") + random.standard_normal(count)[codes])
    return frame


def cached(name: str, write: Callable[[Path], object]) -> Path:
    path = WORK / "data" / name
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        unfinished = path.with_name("unfinished")
        write(unfinished)
        unfinished.rename(path)
    return path


def csv(name: str, make: Callable[[], pl.DataFrame], decimals: int | None = 5) -> Path:
    return cached(f"{name}.csv", lambda path: make().write_csv(path, float_precision=decimals))


def song() -> Path:
    """A table with the shape of the song-year data."""
    return csv("song", lambda: numbers(515_345, 90))
