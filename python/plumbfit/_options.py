"""Keyword options: their types for editors, and their way to the engine, which checks their values."""

import json
import math
import numbers
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, TypedDict

from . import _native
from ._forms import Call, Reading

# The options that name one column.
_COLUMNS = ("weights", "frequency", "fold_column", "cluster")


class Running(TypedDict, total=False):
    """The options of every call."""

    strict: bool | str | Sequence[str]
    threads: int


class Common(Running, total=False):
    """Those of every call that reads data."""

    missing: str | Sequence[str]
    # These are for files alone.
    delimiter: str
    decimal: str
    thousands: str
    header: bool
    skip: int
    dates: Literal["dmy", "mdy", "ymd"]
    sheet: str | int


class FitOptions(Common, total=False):
    method: Literal["ols", "ridge", "lasso", "elastic-net", "bayes", "logistic", "perceptron"]
    solver: Literal["exact", "gd", "sgd"]
    learning_rate: float
    epochs: int
    batch_size: int
    tolerance: float
    textbook: bool
    shuffle: bool
    trace: bool
    count_updates: bool
    metric: Literal["rmse", "error-rate", "cross-entropy"]
    weights: str
    frequency: str
    confidence: float
    min_norm: bool
    se: Literal["classical", "hc0", "hc1", "hc2", "hc3"]
    cluster: str
    anova: bool | Literal["adjusted", "sequential"]
    by: str | Sequence[str]
    penalty: float
    penalties: Iterable[float]
    l1_ratio: float
    standardize: bool
    penalize_intercept: bool
    prior_sd: float
    noise_sd: float
    prior: Mapping[str, tuple[float, float]]
    folds: int | Literal["loo"]
    fold_column: str
    validation: Any
    test: Any
    seed: int
    on_missing: Literal["drop", "error", "fill"]


class ScoreOptions(Common, total=False):
    confidence: float
    unseen: Literal["empty", "average"]
    original_scale: bool


class ResidualOptions(Common, total=False):
    keep: str | Sequence[str]


class EffectOptions(Running, total=False):
    interval: Literal["confidence", "prediction"]
    confidence: float
    original_scale: bool


class PredictOptions(ScoreOptions, total=False):
    interval: Literal["confidence", "prediction"]
    std_error: bool
    keep: str | Sequence[str]


class TransformOptions(Common, total=False):
    on_missing: Literal["drop", "fill"]
    unseen: Literal["empty", "average"]
    keep: str | Sequence[str]


def listed(value: Any) -> list[str]:
    return [str(item) for item in value] if isinstance(value, Iterable) and not isinstance(value, str) else [str(value)]


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Iterable):
        return list(value)
    raise TypeError(f"an option cannot be a {type(value).__name__}")


class Options:
    """One call's options, sorted into those for the engine, for reading files, and for other tables."""

    def __init__(self, given: Mapping[str, Any], allowed: Any) -> None:
        for name in given.keys() - allowed.__optional_keys__:
            import difflib

            close = difflib.get_close_matches(name, allowed.__optional_keys__, n=1)
            raise TypeError(f"unexpected option {name!r}" + (f"; did you mean {close[0]!r}?" if close else ""))
        self.engine = {name: value for name, value in given.items() if value is not None}
        for name in self.engine.keys() & {"missing", "keep", "by"}:
            self.engine[name] = listed(self.engine[name])
        for name in self.engine.keys() & set(_COLUMNS):
            if not isinstance(self.engine[name], str):
                raise TypeError(f"{name} is the name of a column; add the values to the data and name that column")
        if isinstance(self.engine.get("anova"), bool):
            self.engine["anova"] = "adjusted" if self.engine["anova"] else None
        for name, value in self.engine.items():
            if isinstance(value, float) and not math.isfinite(value):
                raise ValueError(f"{name} is {value}, and must be a finite number")
        if "sheet" in self.engine:
            self.engine["sheet"] = str(self.engine["sheet"])
        self.reading = Reading(*(self.engine.pop(name, None) for name in Reading._fields))
        self.threads = self.engine.pop("threads", None)
        if self.threads is not None and not (isinstance(self.threads, numbers.Integral) and int(self.threads) > 0):
            raise ValueError(f"threads is a whole number, at least 1; not {self.threads!r}")
        strict = self.engine.pop("strict", False)
        self.strict = None if strict is True else listed(strict or [])
        self.validation = self.engine.pop("validation", None)
        self.test = self.engine.pop("test", None)
        if isinstance(self.test, str | numbers.Real) and (rows := _native.test_rows(str(self.test))):
            self.engine["test"], self.test = json.loads(rows), None

    def columns(self) -> list[str]:
        """The columns that the options name."""
        named = [self.engine[name] for name in _COLUMNS if name in self.engine]
        return [*named, *self.engine.get("keep", []), *self.engine.get("by", [])]

    def call(self, without: Sequence[str] = ()) -> Call:
        engine = {name: value for name, value in self.engine.items() if name not in without}
        return Call(json.dumps(engine, default=_plain), self.threads, self.strict)
