"""Frames whose rows stay on a cluster. The engine asks for jobs; an adaptor for each scheduler runs them."""

from __future__ import annotations

import copy
import itertools
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from .. import _native
from .._forms import Source, needed

# How many answers one task merges.
FAN_IN = 16

Work = Callable[[int, Source], bytes]
Combine = Callable[[list[bytes]], bytes]


def _work(job: bytes, first_rows: Sequence[int], index: int, rows: Source) -> bytes:
    return _native.work_on(job, rows, index, first_rows[index] if index < len(first_rows) else 0)


def _combine(job: bytes, answers: list[bytes]) -> bytes:
    return _native.combine(job, answers)


class Partitioned(ABC):
    def __init__(self, frame: Any) -> None:
        self.frame = frame
        # By the columns that are read, on which a scheduler may base its partitions.
        self._lengths: dict[tuple[Any, ...], list[int]] = {}

    @abstractmethod
    def select(self, columns: list[Any]) -> Any:
        """The frame with only these columns."""

    @abstractmethod
    def example(self) -> Any:
        """A small table in memory with the frame's columns."""

    @abstractmethod
    def count(self) -> list[int]:
        """The rows of each partition."""

    @abstractmethod
    def reduce(self, work: Work, combine: Combine) -> bytes:
        """Does `work` on each partition, with its index, and combines the answers in a tree that keeps their order."""

    @abstractmethod
    def map(self, function: Callable[[Any], Any], keep: Sequence[str]) -> Any:
        """A lazy frame of the tables that `function` makes of the frame's. They begin with the `keep` columns."""

    def narrowed(self, wanted: Sequence[str] | None) -> Partitioned:
        names, other = list(self.frame.columns), copy.copy(self)
        other.frame = self.select([names[place] for place in needed(names, wanted)])
        return other

    def lengths(self) -> list[int]:
        if (columns := tuple(self.frame.columns)) not in self._lengths:
            self._lengths[columns] = self.count()
        return self._lengths[columns]

    def rows(self) -> int:
        known = list(self._lengths.values())
        return sum(known[0] if known else self.lengths())

    def run(self, job: bytes, columns: list[str], needs_positions: bool) -> bytes:
        frame = self.narrowed(columns)
        first_rows = list(itertools.accumulate(frame.lengths(), initial=0)) if needs_positions else []
        return frame.reduce(partial(_work, job, first_rows), partial(_combine, job))
