"""Fits on real clusters of several processes, which these tests start on the loopback address and stop."""

import os
import signal
import sys
from fractions import Fraction

import numpy as np
import pandas as pd
import plumbfit
import psutil
import pytest
from numpy.testing import assert_allclose

pytestmark = pytest.mark.filterwarnings("ignore::plumbfit.FitWarning")


class Spark:
    def __init__(self, folder):
        from pyspark.sql import SparkSession

        settings = {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_DIRS": str(folder)}
        with pytest.MonkeyPatch.context() as patch:
            for name, value in settings.items():
                patch.setenv(name, value)
            builder = SparkSession.builder.master("local-cluster[2,1,1024]").config("spark.ui.enabled", "false")
            self.session = builder.config("spark.sql.shuffle.partitions", "2").getOrCreate()

    def frame(self, rows, partitions, folder):
        """A file for each partition. Spark reads the largest first, so their order is its own."""
        for index, part in enumerate(np.array_split(np.arange(len(rows)), partitions)):
            rows.iloc[part].to_parquet(folder / f"{index:02}.parquet", index=False)
        self.session.conf.set("spark.sql.files.maxPartitionBytes", "4m")
        return self.session.read.parquet(str(folder))

    def collect(self, frame):
        return frame.toPandas()

    def tap(self, frame, visit):
        def tapped(batches):
            for batch in batches:
                yield batch
                visit()

        return frame.mapInArrow(tapped, frame.schema)

    @staticmethod
    def worker():
        return next(process for process in psutil.Process().parents() if "java" in process.name())

    def close(self):
        self.session.stop()


class Dask:
    def __init__(self, folder):
        from dask.distributed import Client

        options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": str(folder)}
        self.client = Client(n_workers=2, threads_per_worker=1, processes=True, **options)

    def frame(self, rows, partitions, folder):
        import dask.dataframe

        return dask.dataframe.from_pandas(rows, npartitions=partitions)

    def collect(self, frame):
        return frame.compute()

    def tap(self, frame, visit):
        return frame.map_partitions(lambda rows: visit() or rows, meta=frame._meta)

    worker = staticmethod(psutil.Process)

    def close(self):
        self.client.shutdown()


@pytest.fixture(scope="module", params=[Spark, Dask])
def engine(request, tmp_path_factory):
    import cloudpickle
    import pyspark

    # The workers cannot import this file.
    for pickler in (cloudpickle, pyspark.cloudpickle):
        pickler.register_pickle_by_value(sys.modules[__name__])
    started = request.param(tmp_path_factory.mktemp("cluster"))
    yield started
    started.close()


def generated(rows=3000):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"a": random.normal(size=rows), "b.c": random.uniform(1, 9, rows), "w": random.uniform(1, 2, rows)}
    )
    frame = frame.assign(g=np.sort(random.choice(["p", "q", "r"], rows)), c=random.integers(30, size=rows))
    frame["y"] = frame.a + np.sin(frame["b.c"]) + (frame.g == "q") + random.normal(size=rows)
    frame.loc[::50, "a"] = np.nan
    return frame


@pytest.fixture(scope="module")
def frames(engine, tmp_path_factory):
    remote = engine.frame(generated(), 3, tmp_path_factory.mktemp("rows"))
    return remote, engine.collect(remote)


def numbers(result):
    """Every number of a result, and its other values."""
    if isinstance(result, dict):
        return [item for key in sorted(result) for item in numbers(result[key])]
    return [item for value in result for item in numbers(value)] if isinstance(result, list) else [result]


def assert_same(ours, theirs, share=1e-8):
    near = [pytest.approx(item, rel=share, abs=1e-11) if isinstance(item, float) else item for item in numbers(theirs)]
    assert numbers(ours) == near


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y ~ a * g + ns(b.c, 4)", {"weights": "w", "anova": True}),
        ("y ~ . - c", {"method": "ridge", "folds": 5}),
        ("y ~ (a + g + b.c)^2", {"method": "lasso"}),
        ("y ~ a + g", {"method": "bayes", "folds": 4}),
        ("y ~ a + b.c", {"by": "g", "se": "hc3"}),
        ("y ~ a + g", {"cluster": "c"}),
        ("I(y > 0) ~ a + g", {"method": "logistic"}),
    ],
)
def test_a_fit_and_its_score_equal_those_of_one_machine(frames, formula, options):
    remote, local = (plumbfit.fit(formula, rows, **options) for rows in frames)
    # The evidence is flat at its peak, which leaves the peak's place half the digits.
    assert_same(remote.to_dict(), local.to_dict(), 1e-5 if options.get("method") == "bayes" else 1e-8)
    assert_same(local.score(frames[0]), local.score(frames[1]))


def test_times_and_truths_are_numbers(engine, tmp_path):
    rows = generated(90).assign(at=pd.date_range("2024-01-01", periods=90, freq="7h", tz="UTC", unit="us"))
    remote = engine.frame(rows.assign(flag=rows.w > 1.5), 2, tmp_path)
    assert_same(*(plumbfit.fit("y ~ at + flag", rows).to_dict() for rows in (remote, engine.collect(remote))))


def test_tune_and_update(frames):
    assert_same(*(plumbfit.tune("y ~ poly(b.c, M)", rows, vary="M=1..5").to_dict() for rows in frames))
    first = plumbfit.fit("y ~ a + g", frames[1][:40])
    assert_same(*(first.update(rows).to_dict() for rows in frames))


def test_predictions_are_a_lazy_frame_of_the_same_engine(engine, frames):
    fit, options = plumbfit.fit("y ~ a + g", frames[1]), {"interval": "prediction", "keep": ["c", "g"]}
    lazy = fit.predict(frames[0], **options)
    assert type(lazy) is type(frames[0])
    pd.testing.assert_frame_equal(engine.collect(lazy), fit.predict(frames[1], **options), check_dtype=False)


def test_an_ill_conditioned_fit_keeps_its_digits_through_a_tree(engine, tmp_path):
    """Trends that are nearly one line, a row to a partition, and more partitions than one task merges."""
    random, year = np.random.default_rng(1), np.arange(1947.0, 1967.0)
    rows = pd.DataFrame({f"x{j}": np.round(10**j * (year + random.normal(0, 0.1, 20))) for j in range(1, 6)})
    rows = rows.assign(year=year, y=np.round(6e4 + 700 * (year - 1947) + random.normal(0, 300, 20)))
    matrix = [[Fraction(value) for value in (1, *row)] for row in rows.to_numpy().tolist()]
    system = np.array(matrix)[:, :-1].T @ np.array(matrix)
    for pivot in range(7):
        system[pivot] /= system[pivot, pivot]
        system -= np.outer(system[:, pivot] - (np.arange(7) == pivot).astype(int).astype(object), system[pivot])
    fit = plumbfit.fit("y ~ .", engine.frame(rows, 20, tmp_path))
    assert_allclose(fit.coefficients.estimate, system[:, -1].astype(float), rtol=1e-13)


def test_longley(engine, tmp_path):
    from statsmodels.datasets import longley

    rows = longley.load_pandas().data
    remote, local = (plumbfit.fit("TOTEMP ~ .", data) for data in (engine.frame(rows, 4, tmp_path), rows))
    assert_same(remote.to_dict(), local.to_dict(), 1e-12)
    # NIST's certified intercept and its standard error.
    assert_allclose(remote.coefficients.iloc[0, 1:3].astype(float), [-3482258.63459582, 890420.383607373], rtol=1e-13)


def test_killing_a_worker_in_mid_job_changes_nothing(engine, frames, tmp_path):
    marker, worker = tmp_path / "killed", type(engine).worker

    def die_once():
        # The first partition is let through, so that an answer exists when the worker goes.
        for path in (tmp_path / "first", marker):
            try:
                os.close(os.open(path, os.O_CREAT | os.O_EXCL))
            except FileExistsError:
                continue
            return worker().send_signal(signal.SIGKILL) if path == marker else None

    fit = plumbfit.fit("y ~ a * g", engine.tap(frames[0][["y", "a", "g"]], die_once))
    assert marker.exists()
    assert_same(fit.to_dict(), plumbfit.fit("y ~ a * g", frames[1]).to_dict())


def test_a_bad_cell_is_named_and_what_needs_order_is_refused(engine, frames, tmp_path):
    rows = generated().assign(area=lambda frame: frame.c.astype(str))
    rows.loc[2500, ["area", "w"]] = ["12 m2", -3.5]
    remote = engine.frame(rows, 3, tmp_path)
    with pytest.raises(ValueError, match=r'`area`.*"12 m2"'):
        plumbfit.fit("y ~ area", remote)
    with pytest.raises(ValueError, match=r'`area`.*"12 m2"'):
        plumbfit.fit("y ~ area", rows[:99].astype({"area": int})).score(remote)
    with pytest.raises(ValueError, match=r"partition \d: row 501: column `w`.*-3.5"):
        plumbfit.fit("y ~ a", remote, weights="w")
    with pytest.raises(ValueError, match='solver="sgd" needs the rows in order'):
        plumbfit.fit("y ~ a", frames[0], solver="sgd")
