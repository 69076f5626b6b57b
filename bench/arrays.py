"""Least squares on arrays in memory, beside the machine's own limits."""

import resource
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from os import cpu_count

import numpy as np
import pandas as pd
import plumbfit
import plumbfit.sklearn
import tables
from harness import against, best_time, check_agreement, run_measured, seconds

SHAPES = {
    "1,000 × 10": (1_000, 10),
    "10M × 10": (10_000_000, 10),
    "1M × 100": (1_000_000, 100),
    "100k × 1000": (100_000, 1000),
}


def multiply_adds_per_second() -> float:
    square = np.ones((4000, 4000))
    return 4000**3 / best_time(lambda: square @ square)[0]


def reading_time(x: np.ndarray) -> float:
    """Of one pass over `x` on all cores."""
    with ThreadPoolExecutor() as pool:
        return best_time(lambda: list(pool.map(np.max, np.array_split(x.ravel(), cpu_count() or 1))))[0]


def added_megabytes(rows: int, columns: int) -> float:
    """By how much a fit raises the peak of a fresh process, whose data is made without temporary arrays."""
    random = np.random.default_rng(0)
    x, y = random.random((rows, columns)), random.random(rows)
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    plumbfit.sklearn.LinearRegression().fit(x, y)
    return (
        (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) * (1 if sys.platform == "darwin" else 1024) / 1e6
    )


def compare(name: str, rows: int, columns: int, speed: float) -> dict[str, str]:
    from sklearn.linear_model import Ridge
    from sklearnex.linear_model import LinearRegression

    added = float(run_measured(sys.executable, __file__, rows, columns).output)
    x, y = tables.regression(rows, columns)
    ours, model = best_time(lambda: plumbfit.sklearn.LinearRegression().fit(x, y))
    times = {}
    for peer, make in {"intelex": LinearRegression, "Ridge": lambda: Ridge(1e-12, solver="cholesky")}.items():
        times[peer], fitted = best_time(lambda make=make: make().fit(x, y))
        check_agreement(f"{peer} on {name}", model.coef_, fitted.coef_)
    limits = {"memory": reading_time(x), "product": rows * (columns + 1) * (columns + 2) / 2 / speed}
    bound = max(limits, key=limits.__getitem__)
    limit = f"{seconds(limits[bound])} ({bound})" if x.nbytes > 1e8 else ""
    return {"array": name} | against(ours, times) | {"machine's limit": limit, "added memory": f"{added:.0f} MB"}


def with_formula() -> dict[str, str]:
    import statsmodels.formula.api as smf

    x, y = tables.regression(1_000_000, 20)
    frame = pd.DataFrame(x).add_prefix("x").assign(y=y)
    formula = "y ~ " + " + ".join(frame.columns[:-1])
    ours, table = best_time(lambda: plumbfit.fit(formula, frame).coefficients)
    theirs, fitted = best_time(lambda: smf.ols(formula, frame).fit())
    check_agreement("statsmodels", table[["estimate", "std_error"]].to_numpy().T, [fitted.params, fitted.bse])
    return {"formula on pandas": "1M × 20"} | against(ours, {"statsmodels": theirs})


def rows(only: str) -> Iterator[dict[str, str]]:
    speed = multiply_adds_per_second()
    yield from (compare(name, *shape, speed) for name, shape in SHAPES.items() if only in name)
    if only in "formula":
        yield with_formula()


if __name__ == "__main__":
    print(added_megabytes(*map(int, sys.argv[1:])))
