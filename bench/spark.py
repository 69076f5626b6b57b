"""Beside Spark's own MLlib, on one cluster of two executors and the same Parquet files."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import plumbfit
import tables
from harness import against, best_time, check_agreement, seconds
from pyspark.ml.evaluation import RegressionEvaluator
from pyspark.ml.feature import VectorAssembler
from pyspark.ml.regression import LinearRegression
from pyspark.ml.tuning import CrossValidator, ParamGridBuilder
from pyspark.sql import SparkSession

ROWS, COLUMNS, FILES = 10_000_000, 50, 10
SHARES = np.logspace(-7, 0, 10)


def write(folder: Path) -> None:
    folder.mkdir()
    for index, part in enumerate(tables.numbers(ROWS, COLUMNS).iter_slices(ROWS // FILES)):
        part.write_parquet(folder / f"{index}.parquet", compression="snappy")


def scan(frame: Any) -> None:
    """All that Spark does for us: it reads the files, and hands Arrow batches to Python."""
    frame.mapInArrow(lambda batches: (batch for batch in batches if False), frame.schema).collect()


def least_squares(frame: Any, assembled: Any) -> tuple[float, float]:
    def theirs() -> list[float]:
        summary = LinearRegression(solver="normal", labelCol="y").fit(assembled).summary
        return summary.coefficientStandardErrors[:-1]

    (ours, fit), (time, errors) = best_time(lambda: plumbfit.fit("y ~ .", frame), 6), best_time(theirs, 6)
    check_agreement("MLlib", fit.coefficients["std_error"][1:], errors)
    return ours, time


def validated_ridge(frame: Any, assembled: Any) -> tuple[float, float]:
    # MLlib divides its penalty by the response's standard deviation, and its loss by the rows.
    deviation = frame.selectExpr("stddev_pop(y)").first()[0]
    ridge = LinearRegression(solver="normal", labelCol="y")
    grid = ParamGridBuilder().addGrid(ridge.regParam, [float(share * deviation) for share in SHARES]).build()
    search = CrossValidator(
        estimator=ridge, estimatorParamMaps=grid, evaluator=RegressionEvaluator(labelCol="y"), numFolds=5, parallelism=2
    )
    options = {"method": "ridge", "penalties": ROWS * SHARES, "folds": 5}
    ours, fit = best_time(lambda: plumbfit.fit("y ~ .", frame, **options), 6)
    time, model = best_time(lambda: search.fit(assembled))
    # The folds differ, so the errors agree only as samples do.
    check_agreement("CrossValidator", fit.validation_rmse, min(model.avgMetrics), digits=4)
    check_agreement("CrossValidator", fit.coefficients["estimate"][1:], model.bestModel.coefficients.values, digits=3)
    return ours, time


def rows(only: str) -> Iterator[dict[str, str]]:
    folder = tables.cached("spark", write)
    os.environ |= {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}
    settings = {"spark.ui.enabled": "false", "spark.ui.showConsoleProgress": "false", "spark.executor.memory": "7g"}
    session = SparkSession.builder.master("local-cluster[2,1,7168]").config(map=settings).getOrCreate()
    try:
        frame = session.read.parquet(str(folder))
        assembled = VectorAssembler(inputCols=frame.columns[1:], outputCol="features").transform(frame)
        bare, _ = best_time(lambda: scan(frame), 6)
        jobs = {"Least squares with standard errors": least_squares, "Ridge, 10 penalties × 5 folds": validated_ridge}
        for name, job in jobs.items():
            if only in name:
                ours, theirs = job(frame, assembled.select("features", "y"))
                yield {"job": name} | against(ours, {"MLlib": theirs}) | {"Spark's scan alone": seconds(bare)}
    finally:
        session.stop()
