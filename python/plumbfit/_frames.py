"""Results, as tables of the caller's own library."""

import importlib
import importlib.util
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from . import _native
from ._forms import Call, Reading, Remote, Source, is_a
from ._messages import python_terms, warn
from ._options import Options
from ._sources import source

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


def library_of(data: object) -> str | None:
    """The library that `data` belongs to, "dict" for plain arrays, or None for files."""
    if isinstance(data, Mapping) or is_a(data, "numpy", "ndarray"):
        return "dict"
    roots = (kind.__module__.partition(".")[0].lstrip("_") for kind in type(data).__mro__)
    return next((root for root in roots if root in ("pandas", "polars", "pyarrow", "duckdb")), None)


def _chosen(library: str | None) -> str:
    # A DuckDB relation needs a connection, so results for one are of the next best kind.
    choices = {None: ["pandas", "polars"], "duckdb": ["pyarrow", "pandas", "polars"]}.get(library, [str(library)])
    return next((name for name in choices if name == "dict" or importlib.util.find_spec(name)), "dict")


def table(columns: Mapping[str, Any], library: str | None, index: Any = None) -> Any:
    """`columns` are arrays of numbers, with NaN for what is undefined, or lists of text."""
    import numpy as np

    name = _chosen(library)
    if name == "dict":
        return {
            key: np.array(values, dtype=object) if isinstance(values, list) else values
            for key, values in columns.items()
        }
    module = importlib.import_module(name)
    if name == "pandas":
        return module.DataFrame(columns, index=index, copy=False)
    if name == "polars":
        return module.DataFrame(columns, nan_to_null=True)
    return module.table({key: module.array(values, from_pandas=True) for key, values in columns.items()})


def records(rows: Sequence[Mapping[str, Any]], keys: Sequence[str], library: str | None, index: Any = None) -> Any:
    """A table of JSON objects, in which only `name`, `class`, `group` and `formula` are text."""
    import numpy as np

    def column(key: str) -> Any:
        values = [row.get(key) for row in rows]
        return values if key in ("name", "class", "group", "formula") else np.array(values, dtype=np.float64)

    return table({key: column(key) for key in keys}, library, index)


def whole(rows: _native.Rows, library: str | None) -> Any:
    name = _chosen(library)
    if name in ("polars", "pyarrow"):
        module = importlib.import_module(name)
        return module.DataFrame(rows) if name == "polars" else module.table(rows)
    return table(dict(rows.columns()), library)


def _beside(rows: _native.Rows, data: Any, keep: Sequence[str]) -> Any:
    """The results for the rows of `data`, with its index and its own `keep` columns."""
    library = library_of(data)
    if library not in ("pandas", "dict"):
        return whole(rows, library)
    own = [key for key in keep if key in (getattr(getattr(data, "dtype", None), "names", None) or data)]
    columns = dict(rows.columns()) | {key: getattr(data[key], "array", data[key]) for key in own}
    return table(columns, library, data.index if library == "pandas" else None)


def _of_partition(compute: Callable[[Source], _native.Rows], keep: Sequence[str], data: Any) -> Any:
    with python_terms("in one partition: "):
        return _beside(compute(source(data, None, Reading())), data, keep)


def per_row(compute: Callable[[Source], _native.Rows], data: Any, wanted: list[str] | None, options: Options) -> Any:
    """What `compute` makes of each row of `data`. For a Spark or Dask frame it is lazy, and `compute` is pickled."""
    keep, rows = options.engine.get("keep", []), source(data, wanted, options.reading)
    if isinstance(rows, Remote):
        return rows.frame.map(partial(_of_partition, compute, keep), keep)
    results = compute(rows)
    warn(results.notes(), depth=2)
    return _beside(results, data, keep)


def matrix(transformer: _native.Transformer, data: Source, rows: int, call: Call) -> "NDArray[np.float64]":
    """An array with a row for each of the columns of `transformer`. NumPy makes it, since it asks for large pages."""
    import numpy as np

    columns = np.empty((len(transformer.names()), rows))
    warn(transformer.fill(data, call, columns), depth=2)
    return columns
