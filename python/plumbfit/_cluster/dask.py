"""A Dask DataFrame, whose partitions are pandas frames."""

from collections.abc import Callable, Sequence
from typing import Any

import dask
import pandas as pd

from .._forms import Reading
from .._sources import source
from . import FAN_IN, Combine, Partitioned, Work

_NUMBERS = ("boolean", "decimal", "floating", "integer", "mixed-integer-float")


def _kinds(partition: Any) -> list[str]:
    return [pd.api.types.infer_dtype(cells.dropna()) for _, cells in partition.items()]


def _work(work: Work, index: int, partition: Any) -> bytes:
    return work(index, source(partition, None, Reading()))


class Frame(Partitioned):
    def select(self, columns: list[Any]) -> Any:
        return self.frame[columns]

    def example(self) -> Any:
        example = self.frame._meta_nonempty
        # Dask takes any column of objects for text, and only its cells can tell.
        if vague := [name for name, kind in example.dtypes.items() if kind.name == "object"]:
            found = dask.compute(*(dask.delayed(_kinds)(part) for part in self.frame[vague].to_delayed()))
            for name, kinds in zip(vague, zip(*found, strict=True), strict=True):
                kind = next((kind for kind in kinds if kind != "empty"), "string")
                if kind.startswith("date") or kind in _NUMBERS:
                    example[name] = 0.0 if kind in _NUMBERS else pd.Timestamp(0)
        return example

    def count(self) -> list[int]:
        return list(dask.compute(*(dask.delayed(len)(partition) for partition in self.frame.to_delayed())))

    def reduce(self, work: Work, combine: Combine) -> bytes:
        # As tasks of their own, these are sent once and not with each partition.
        shared_work, shared_combine = (dask.delayed(function, traverse=False) for function in (work, combine))
        partitions = enumerate(self.frame.to_delayed())
        answers = [dask.delayed(_work)(shared_work, index, partition) for index, partition in partitions]
        while len(answers) > 1:
            answers = [shared_combine(answers[first : first + FAN_IN]) for first in range(0, len(answers), FAN_IN)]
        answer: bytes = answers[0].compute() if answers else combine([])
        return answer

    def map(self, function: Callable[[Any], Any], keep: Sequence[str]) -> Any:
        return self.frame.map_partitions(function, meta=function(self.example().iloc[:0]))
