"""Users' tables, in one of the forms that the engine takes."""

from __future__ import annotations

import importlib
import itertools
import os
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from ._options import Reading

if TYPE_CHECKING:
    from ._cluster import Partitioned
    from ._columns import Levels, Numbers


class Files(NamedTuple):
    paths: list[str | os.PathLike[str]]
    reading: Reading


class Columns(NamedTuple):
    columns: list[Numbers | Levels]

    def rows(self) -> int:
        return max((len(values) for _, values, *_ in self.columns), default=0)


class Arrow(NamedTuple):
    # Begins a reading: one or more objects that export an Arrow stream.
    tables: Callable[[], Iterable[Any]]
    rows: int | None = None
    is_repeatable: bool = True


class Remote(NamedTuple):
    # A small table with the frame's columns.
    example: Source
    frame: Partitioned


Source: TypeAlias = Files | Columns | Arrow | Remote


def is_a(data: object, library: str, kind: str) -> bool:
    """`isinstance`, without importing a library that the user has not."""
    return isinstance(data, getattr(sys.modules.get(library), kind, ()))


def needed(names: Iterable[Any], wanted: Sequence[str] | None) -> list[int]:
    """The places of the columns that could be meant, and of those that an absent name could misspell."""
    spelled = [str(name).lower() for name in names]
    sought = {name.lower() for name in wanted or spelled}
    for absent in sought.difference(spelled):
        import difflib

        sought.update(difflib.get_close_matches(absent, spelled, cutoff=0.5))
    return [place for place, name in enumerate(spelled) if name in sought] or list(range(len(spelled)))


def is_partitioned(data: object) -> bool:
    return is_a(data, "pyspark.sql", "DataFrame") or is_a(data, "dask.dataframe", "DataFrame")


def source(data: Any, wanted: Sequence[str] | None, reading: Reading, *, in_order: bool = False) -> Source:
    """`wanted` names the columns that will be read, if that is known. `in_order` is for work that
    needs the same order of rows in every pass, which a query does not promise."""
    paths = list(data) if isinstance(data, list | tuple) else [data]
    if all(isinstance(path, str | os.PathLike) for path in paths):
        return Files([os.path.expanduser(path) for path in paths], reading)
    for name, value in reading._asdict().items():
        if value is not None:
            raise ValueError(f"{name} is an option for reading files, and this data is a {type(data).__name__}")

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
        from ._columns import convert

        pairs = list(data.items()) if hasattr(data, "items") else [(name, data[name]) for name in data.dtype.names]
        return Columns(
            [convert(str(pairs[place][0]), pairs[place][1]) for place in needed((name for name, _ in pairs), wanted)]
        )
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
