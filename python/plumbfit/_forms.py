"""The plain forms in which tables and options cross to the engine. This module imports no other of the package."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, TypeAlias

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

AnyPath: TypeAlias = str | os.PathLike[str]
# By response: the intercept, the slopes, and whether it converged, in how many sweeps and to what gap.
Solved: TypeAlias = "tuple[NDArray[np.float64], NDArray[np.float64], list[tuple[bool, int, float]]]"


class Reading(NamedTuple):
    delimiter: str | None = None
    decimal: str | None = None
    thousands: str | None = None
    header: bool | None = None
    skip: int | None = None
    dates: str | None = None
    sheet: str | None = None

    def json(self) -> str:
        return json.dumps(self._asdict(), default=lambda value: getattr(value, "item", lambda: repr(value))())

    def refuse(self, data: object) -> None:
        """For `data` that is no file."""
        for name, value in self._asdict().items():
            if value is not None:
                raise ValueError(f"{name} is an option for reading files, and this data is a {type(data).__name__}")


class Call(NamedTuple):
    """The options of one call into the engine."""

    json: str = "{}"
    threads: int | None = None
    # The kinds of note that are errors; None for all.
    strict: Sequence[str] | None = ()


class Numbers(NamedTuple):
    names: list[str]
    values: NDArray[np.floating[Any]]
    are_dates: bool = False


class Integers(NamedTuple):
    """Whole numbers too large for f64 to tell apart."""

    name: str
    integers: NDArray[np.integer[Any]]
    is_missing: NDArray[np.bool_]


class Levels(NamedTuple):
    name: str
    # An index past the levels is a missing cell.
    codes: NDArray[np.uint32]
    levels: list[str]
    is_declared: bool = False


class Arrays(NamedTuple):
    # A dense array, or a CSR matrix as `indptr`, `indices`, `data` and its number of columns.
    x: Any
    y: NDArray[np.floating[Any]]
    weights: NDArray[np.float64] | None
    folds: NDArray[np.float64] | None
    intercept: bool
    threads: int | None


class Frame(Protocol):
    """A frame whose rows stay on a cluster."""

    def rows(self) -> int: ...
    def run(self, job: bytes, columns: list[str], needs_positions: bool) -> bytes: ...
    def map(self, function: Callable[[Any], Any], keep: Sequence[str]) -> Any: ...


class Files(NamedTuple):
    paths: list[AnyPath]
    reading: Reading


class Columns(NamedTuple):
    columns: list[Numbers | Integers | Levels]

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
    frame: Frame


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
