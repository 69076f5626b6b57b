"""A PySpark DataFrame, whose partitions come to Python as Arrow batches."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import pyarrow as pa
from pyspark import TaskContext
from pyspark.sql import functions
from pyspark.sql.pandas.types import from_arrow_schema
from pyspark.sql.types import StructType

from .._forms import Arrow
from . import FAN_IN, Combine, Partitioned, Work

_ANSWERS = "place long, answer binary"


def _answer(place: int, answer: bytes) -> Any:
    return pa.table({"place": pa.array([place], pa.int64()), "answer": pa.array([answer], pa.binary())})


def _work(work: Work, batches: Iterator[Any]) -> Iterator[Any]:
    if (first := next(batches, None)) is None:
        return
    index = TaskContext.get().partitionId()
    yield from _answer(index, work(index, Arrow(lambda: itertools.chain([first], batches), None, False))).to_batches()
    # A bad row ends the work early, and Spark still sends the rest.
    for _ in batches:
        pass


def _combine(combine: Combine, answers: Any) -> Any:
    answers = answers.sort_by("place")
    return _answer(answers["place"][0].as_py() // FAN_IN, combine(answers["answer"].to_pylist()))


class Frame(Partitioned):
    def _map(self, function: Callable[[Iterator[Any]], Iterator[Any]], schema: Any) -> Any:
        # `mapInArrow` takes a dot in a column's name for a field of a struct.
        names = self.frame.columns
        numbered = self.frame.toDF(*map(str, range(len(names))))
        return numbered.mapInArrow(lambda batches: function(batch.rename_columns(names) for batch in batches), schema)

    def select(self, columns: list[Any]) -> Any:
        if columns == self.frame.columns:
            return self.frame
        return self.frame.select(*("`{}`".format(name.replace("`", "``")) for name in columns))

    def example(self) -> Any:
        return self.frame.limit(0).toArrow()

    def count(self) -> list[int]:
        counts = dict(self.frame.groupBy(functions.spark_partition_id()).count().collect())
        return [counts.get(index, 0) for index in range(max(counts, default=-1) + 1)]

    def reduce(self, work: Work, combine: Combine) -> bytes:
        answers = self._map(partial(_work, work), _ANSWERS)
        count = self.frame.rdd.getNumPartitions()
        while count > FAN_IN:
            branches = answers.withColumn("branch", functions.floor(answers["place"] / FAN_IN)).groupBy("branch")
            answers = branches.applyInArrow(lambda table: _combine(combine, table), _ANSWERS)
            count = -(-count // FAN_IN)
        return combine([bytes(row["answer"]) for row in sorted(answers.collect())])

    def map(self, function: Callable[[Any], Any], keep: Sequence[str]) -> Any:
        own = {field.name.lower(): field.dataType for field in self.frame.schema}
        schema = StructType()
        for field in from_arrow_schema(function(self.example()).schema):
            schema.add(field.name, own[field.name.lower()] if field.name in keep else field.dataType)
        return self._map(
            lambda batches: (result for batch in batches for result in function(batch).to_batches()), schema
        )
