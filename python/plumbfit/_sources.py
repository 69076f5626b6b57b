"""Users' tables, in one of the forms that the engine takes."""

from __future__ import annotations

import importlib
import itertools
import os
import sys
from collections.abc import Mapping, Sequence
from typing import Any

from ._forms import Arrow, Columns, Files, Reading, Remote, Source, is_a, needed


def _several(data: Any) -> Sequence[Any]:
    return data if isinstance(data, list | tuple) else [data]


def is_files(data: object) -> bool:
    return all(isinstance(path, str | os.PathLike) for path in _several(data))


def is_partitioned(data: object) -> bool:
    return is_a(data, "pyspark.sql", "DataFrame") or is_a(data, "dask.dataframe", "DataFrame")


def source(data: Any, wanted: Sequence[str] | None, reading: Reading, *, in_order: bool = False) -> Source:
    """`wanted` names the columns that will be read, if that is known. `in_order` is for work that
    needs the same order of rows in every pass, which a query does not promise."""
    if is_files(data):
        return Files([os.path.expanduser(path) for path in _several(data)], reading)
    reading.refuse(data)

    if is_partitioned(data):
        adaptor = "spark" if is_a(data, "pyspark.sql", "DataFrame") else "dask"
        frame = importlib.import_module(f"._cluster.{adaptor}", __package__).Frame(data).narrowed(wanted)
        return Remote(source(frame.example(), None, reading), frame)

    def pick(names: Sequence[Any]) -> list[Any]:
        return [names[place] for place in needed(names, wanted)]

    if (
        is_a(data, "pandas", "DataFrame")
        or isinstance(data, Mapping)
        or getattr(getattr(data, "dtype", None), "names", None)
    ):
        from ._columns import convert_needed

        pairs = list(data.items()) if hasattr(data, "items") else [(name, data[name]) for name in data.dtype.names]
        return Columns(convert_needed(pairs, wanted))
    if is_a(data, "polars", "DataFrame"):
        return Arrow(lambda: [data[:, needed(data.columns, wanted)]], data.height)
    if is_a(data, "polars", "LazyFrame"):
        query = data.select(sys.modules["polars"].nth(needed(data.collect_schema().names(), wanted)))
        return Arrow(lambda: itertools.chain([query.clear().collect()], query.collect_batches()), None, not in_order)
    if is_a(data, "pyarrow", "Table") or is_a(data, "pyarrow", "RecordBatch"):
        return Arrow(lambda: [data.select(needed(data.schema.names, wanted))], data.num_rows)
    if is_a(data, "pyarrow.dataset", "Dataset"):
        return Arrow(lambda: [data.scanner(columns=pick(data.schema.names)).to_reader()])
    if is_a(data, "duckdb", "DuckDBPyRelation"):
        quoted = ", ".join('"{}"'.format(name.replace('"', '""')) for name in pick(data.columns))
        return Arrow(lambda: [data.project(quoted)], None, not in_order)
    if hasattr(data, "__arrow_c_stream__"):
        return Arrow(lambda: [data], None, False)
    raise TypeError(
        "data is a path or several, a pandas, Polars, PyArrow, DuckDB, Spark or Dask table, an Arrow stream, "
        f"or a dict of arrays; not a {type(data).__name__}. For a bare matrix, see plumbfit.sklearn."
    )
