"""Arrays, lists and pandas columns, as numbers or as levels. Floats are not copied."""

import datetime
import decimal
import numbers
import sys
from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ._forms import Integers, Levels, Numbers, is_a, needed

Column: TypeAlias = Numbers | Integers | Levels


def floats(values: NDArray[Any]) -> NDArray[np.floating[Any]]:
    """`values` themselves if the engine can read them in place, and otherwise a copy as f64."""
    in_place = values.dtype in (np.float64, np.float32) and values.flags.aligned
    return (
        values if in_place and not any(step % values.itemsize for step in values.strides) else values.astype(np.float64)
    )


def _spell(levels: Iterable[Any]) -> list[str]:
    """As a file would spell them, so that a model fitted here can predict one."""

    def spell(level: Any) -> str:
        if isinstance(level, bytes):
            return level.decode(errors="replace")
        if isinstance(level, bool | np.bool_):
            return str(level).lower()
        if isinstance(level, datetime.datetime) and level.tzinfo is None:
            return level.isoformat().removesuffix("T00:00:00")
        return str(level).removesuffix(".0") if isinstance(level, float | np.floating) else str(level)

    return [spell(level) for level in levels]


def convert_needed(pairs: Sequence[tuple[Any, Any]], wanted: Sequence[str] | None) -> list[Column]:
    """Of these names and columns, the `needed` ones."""

    def one(name: str, column: Any) -> Column:
        try:
            return convert(name, column)
        except (TypeError, ValueError):
            if wanted is None or name.lower() in (other.lower() for other in wanted):
                raise
            # It is there only so that its name can be suggested.
            return Levels(name, np.zeros(len(column), dtype=np.uint32), [])

    return [one(str(pairs[place][0]), pairs[place][1]) for place in needed((name for name, _ in pairs), wanted)]


def _is_huge(integers: NDArray[Any]) -> bool:
    return integers.itemsize == 8 and len(integers) > 0 and max(int(integers.max()), -int(integers.min())) > 2**53


def convert(name: str, column: Any) -> Column:
    if is_a(column, "pandas", "Series") or is_a(column, "pandas", "Categorical"):
        return _from_pandas(name, sys.modules["pandas"].Series(column, copy=False))
    # NumPy would turn the None and NaN in a list of text into words.
    values = np.array(column, dtype=object) if isinstance(column, list | tuple) else np.asanyarray(column)
    if values.ndim != 1:
        raise ValueError(f"column `{name}` has shape {values.shape}, and must have one dimension")
    if isinstance(values, np.ma.MaskedArray):
        return _from_objects(name, values.tolist())
    if values.dtype.kind in "iu" and _is_huge(values):
        return Integers(name, np.ascontiguousarray(values, values.dtype.kind + "8"), np.zeros(len(values), dtype=bool))
    if values.dtype.kind in "fiub":
        return Numbers([name], floats(values)[:, None])
    if values.dtype.kind in "Mm":
        since = values - np.datetime64(0, "s") if values.dtype.kind == "M" else values
        return Numbers([name], (since / np.timedelta64(1, "D"))[:, None], values.dtype.kind == "M")
    if values.dtype.kind in "OUST":
        return _from_objects(name, values.tolist())
    raise TypeError(f"column `{name}` has type {values.dtype}, which is neither real numbers, dates nor text")


def _from_objects(name: str, cells: list[Any]) -> Column:
    if any(issubclass(kind, list | dict | set | np.ndarray | complex) for kind in {type(cell) for cell in cells}):
        raise TypeError(f"column `{name}` holds cells that are neither real numbers, dates nor text")
    gap = getattr(sys.modules.get("pandas"), "NA", None)
    cells = [None if cell is gap or cell != cell else cell for cell in cells]
    kinds = {type(cell) for cell in cells} - {type(None)}
    if all(issubclass(kind, numbers.Integral) for kind in kinds):
        filled = [int(cell or 0) for cell in cells]
        least, most = min(filled, default=0), max(filled, default=0)
        if max(most, -least) > 2**53 and least >= -(2**63) and most < 2 ** (63 if least < 0 else 64):
            gaps = np.array([cell is None for cell in cells])
            return Integers(name, np.array(filled, dtype=np.int64 if most < 2**63 else np.uint64), gaps)
    if all(issubclass(kind, numbers.Real | decimal.Decimal | np.bool_) for kind in kinds):
        return convert(name, np.array(cells, dtype=np.float64))
    if all(issubclass(kind, datetime.date | np.datetime64) for kind in kinds):
        utc = datetime.timezone.utc
        naive = [cell.astimezone(utc).replace(tzinfo=None) if getattr(cell, "tzinfo", None) else cell for cell in cells]
        return convert(name, np.array(naive, dtype="M8[us]"))
    if all(issubclass(kind, datetime.timedelta) for kind in kinds):
        return convert(name, np.array(cells, dtype="m8[us]"))
    codes: dict[Any, int] = {}
    coded = [-1 if cell is None else codes.setdefault(cell, len(codes)) for cell in cells]
    return Levels(name, np.array(coded, dtype=np.int64).astype(np.uint32), _spell(codes))


def _from_pandas(name: str, series: Any) -> Column:
    pandas, dtype = sys.modules["pandas"], series.dtype
    if isinstance(dtype, pandas.CategoricalDtype):
        return Levels(name, series.cat.codes.to_numpy().astype(np.uint32), _spell(dtype.categories), True)
    if pandas.api.types.infer_dtype(series, skipna=True) == "string":
        codes, levels = pandas.factorize(series)
        return Levels(name, codes.astype(np.uint32), _spell(levels))
    if isinstance(dtype, np.dtype):
        return convert(name, series.to_numpy())
    if isinstance(dtype, pandas.DatetimeTZDtype):
        return convert(name, series.dt.tz_convert(None).to_numpy())
    if dtype.kind in "iu" and _is_huge(whole := series.to_numpy(dtype=dtype.kind + "8", na_value=0)):
        return Integers(name, np.ascontiguousarray(whole), series.isna().to_numpy())
    if dtype.kind in "fiub":
        width = np.float32 if dtype.kind == "f" and dtype.itemsize == 4 else np.float64
        return convert(name, series.to_numpy(dtype=width, na_value=np.nan))
    return _from_objects(name, series.tolist())
