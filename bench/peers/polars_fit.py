"""Reads a file with Polars and fits it the fastest way that scikit-learn, or its Intel extension, has.

Neither gives standard errors, which is in their favour here.
"""

import json
import sys
from pathlib import Path

import numpy as np
import polars as pl
import scipy.sparse

sys.path.insert(0, str(Path(__file__).parent.parent))
from harness import best_time


def main(library: str, path: str) -> None:
    if library == "sklearnex":
        from sklearnex.linear_model import LinearRegression as Model

        settings = {}
    else:
        # Its `LinearRegression` goes through a singular value decomposition, and is many times slower.
        from sklearn.linear_model import Ridge as Model

        settings = {"alpha": 1e-12, "solver": "cholesky"}

    def fit() -> list[float]:
        frame = pl.read_parquet(path) if path.endswith(".parquet") else pl.read_csv(path)
        x = frame.select("^x.*$").to_numpy(order="c" if library == "sklearnex" else "fortran")
        count, options = x.shape[1], settings
        codes = [frame[name].rank("dense").to_numpy() - 1 for name in frame.columns if name.startswith("f")]
        if codes:
            ones, starts = np.ones(len(x)), np.arange(len(x) + 1)
            indicators = [scipy.sparse.csr_array((ones, code, starts)) for code in codes]
            if library == "sklearnex":
                x = np.hstack([x, *(block[:, 1:].toarray() for block in indicators)])
            else:
                # Sparse columns with an intercept need another solver, so the first factor stands in for it.
                blocks = [scipy.sparse.csr_array(x), indicators[0], *(block[:, 1:] for block in indicators[1:])]
                x, options = scipy.sparse.hstack(blocks, format="csr"), settings | {"fit_intercept": False}
        return Model(copy_X=False, **options).fit(x, frame["y"].to_numpy()).coef_[:count].tolist()

    seconds, estimate = best_time(fit)
    print(json.dumps({"seconds": seconds, "estimate": estimate}))


if __name__ == "__main__":
    main(*sys.argv[1:])
