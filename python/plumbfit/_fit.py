"""A fitted model."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

from . import _frames, _native
from ._forms import AnyPath
from ._messages import python_terms, warn
from ._options import Common, EffectOptions, Options, PredictOptions, ResidualOptions, ScoreOptions
from ._result import Page, Result, notes_of, page_path
from ._sources import source

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray
    from typing_extensions import Unpack

_COEFFICIENT_KEYS = ("name", "estimate", "std_error", "statistic", "p_value", "lower", "upper")


class Fit(Result):
    """A fitted model, from `plumbfit.fit` or `plumbfit.load`.

    Each key of `to_dict()` is also an attribute: `fit.r_squared`, `fit.sigma`, `fit.penalty`, `fit.notes`.
    It holds sums over the training rows, but none of the rows, and it pickles.
    """

    def __init__(self, model: _native.Model, library: str | None = None) -> None:
        self._model = model
        self._library = library

    def to_dict(self) -> dict[str, Any]:
        """The object that `plumb fit --json` prints."""
        report: dict[str, Any] = json.loads(self._model.report(True))
        return report

    def _outline(self) -> dict[str, Any]:
        report: dict[str, Any] = json.loads(self._model.report(False))
        return report

    def _shown(self) -> tuple[str, str]:
        return self._model.text(), self._model.html()

    def _rows(self, key: str) -> list[dict[str, Any]]:
        """The list under `key`, or those of all groups, with each row's `group`."""
        report = self.to_dict()
        grouped = [{"group": group["name"], **row} for group in report.get("groups", []) for row in group.get(key, [])]
        return grouped or report.get(key, [])

    def _names(self) -> list[str]:
        return [
            f"{row['class']}: {row['name']}" if "class" in row else row["name"]
            for row in self._outline()["coefficients"]
        ]

    @property
    def coefficients(self) -> Any:
        """A table of `name`, `estimate`, `std_error`, `statistic`, `p_value`, `lower` and `upper`.

        It is of the training data's library. In pandas the names are its index too. More than two classes add `class`.
        With `by` it is one long table, which begins with the groups' keys.
        """
        if "by" in (report := self._outline()):
            return _frames.whole(self._model.coefficients(), self._library)
        rows = report["coefficients"]
        keys = ("class", *_COEFFICIENT_KEYS) if rows and "class" in rows[0] else _COEFFICIENT_KEYS
        return _frames.records(rows, keys, self._library, self._names())

    @property
    def groups(self) -> list[dict[str, Any]]:
        """With `by`, each group's `name` and `key`, and the keys of its own fit."""
        groups: list[dict[str, Any]] | None = self.to_dict().get("groups")
        if groups is None:
            raise AttributeError("groups")
        return groups

    @property
    def vif(self) -> dict[Any, float]:
        """Each slope's variance inflation factor, by its name, or with `by` by its group's name and its own."""
        rows = (row for row in self._rows("coefficients") if "vif" in row)
        return {(row["group"], row["name"]) if "group" in row else row["name"]: row["vif"] for row in rows}

    @property
    def anova(self) -> Any:
        """With `anova=True`, a table of each term's `name`, `df`, `sum_sq`, `f_statistic` and `p_value`; else None."""
        rows = self._rows("anova")
        return _frames.records(rows, list(rows[0]), self._library, [row["name"] for row in rows]) if rows else None

    @property
    def trace(self) -> Any:
        """A table of each `epoch`, its `loss` and the coefficients; None unless it was fitted with `trace=True`."""
        import numpy as np

        if (rows := self._model.trace()) is None:
            return None
        columns = dict(rows.columns())
        return _frames.table(columns | {"epoch": np.array(columns["epoch"], dtype=np.int64)}, self._library)

    @property
    def update_counts(self) -> NDArray[np.int64]:
        """With `count_updates=True`, how often the perceptron corrected each row: a row for each of its functions."""
        import numpy as np

        return np.array(self._model.update_counts(), dtype=np.int64)

    @property
    def covariance(self) -> NDArray[np.float64]:
        """The coefficients' covariances, in their order; NaN for one without a standard error."""
        with python_terms():
            return self._model.covariance()

    def draw(self, count: int = 1000, *, seed: int = 0) -> Any:
        """A table of `count` random sets of coefficients, a column for each.

        For `method="bayes"` they come from the posterior; for least squares, from the distribution of its intervals.
        """
        if not (0 < count < 2**63 and 0 <= seed < 2**64):
            raise ValueError("count is at least 1, and seed a whole number from 0 to 2**64 - 1")
        with python_terms():
            return _frames.table(dict(zip(self._names(), self._model.draw(count, seed).T, strict=True)), self._library)

    def predict(self, data: Any, **options: Unpack[PredictOptions]) -> Any:
        """A table of the library of `data`, with a `prediction` for each of its rows, in order and with its index.

        `interval="confidence"` or `"prediction"` adds `lower` and `upper`, and `keep` copies input columns.
        A row that cannot be computed has NaN or null, and a warning says why.
        For a Spark or Dask frame the result is a lazy one of the same kind, and there are no warnings.
        """
        with python_terms():
            chosen = Options(options, PredictOptions)
            compute = partial(self._model.predict, call=chosen.call())
            return _frames.per_row(compute, data, self._model.inputs() + chosen.columns(), chosen)

    def score(self, data: Any, **options: Unpack[ScoreOptions]) -> dict[str, Any]:
        """The errors on `data`, which has the response: `rmse`, `mae`, `r_squared`, `coverage`, `rows`, ..."""
        with python_terms():
            chosen = Options(options, ScoreOptions)
            score: dict[str, Any] = json.loads(
                self._model.score(source(data, self._model.inputs() + chosen.columns(), chosen.reading), chosen.call())
            )
        warn(notes_of(score))
        return score

    def residuals(self, data: Any, **options: Unpack[ResidualOptions]) -> Any:
        """As `predict`, for the training rows: `fitted`, `residual`, `leverage`, `studentized`, `cooks_distance`."""
        with python_terms():
            chosen = Options(options, ResidualOptions)
            compute = partial(self._model.residuals, call=chosen.call())
            return _frames.per_row(compute, data, self._model.inputs() + chosen.columns(), chosen)

    def effect(self, column: str, **options: Unpack[EffectOptions]) -> Any:
        """A table of the `prediction`, `lower` and `upper` across the training range or the levels of `column`.

        Other numbers stand at their means, and other factors are averaged.
        """
        with python_terms():
            rows = self._model.effect(column, Options(options, EffectOptions).call())
        warn(rows.notes())
        return _frames.whole(rows, self._library)

    def update(self, data: Any, **options: Unpack[Common]) -> Fit:
        """A new `Fit`, to this one's rows and those of `data` together. This one is unchanged."""
        with python_terms():
            chosen = Options(options, Common)
            model = self._model.update(source(data, self._model.inputs(), chosen.reading), chosen.call())
        warn(model.notes())
        return Fit(model, self._library or _frames.library_of(data))

    def _findings(
        self, tuning: str | None, data: Any, path: AnyPath | None, options: Mapping[str, Any]
    ) -> tuple[str, str]:
        with python_terms():
            chosen, path = Options(options, Common), page_path(path)
            if "missing" in chosen.engine:
                raise ValueError("missing was settled when the model was fitted")
            rows = None if data is None else source(data, self._model.inputs(), chosen.reading, in_order=True)
            page, plots, notes = self._model.findings(tuning, rows, path, chosen.call())
        warn(notes, depth=2)
        return page, plots

    def report(self, path: AnyPath | None = None, data: Any = None, **options: Unpack[Common]) -> Page:
        """One self-contained page of the coefficients, notes and plots. It is written to `path`, if that is given.

        A fit keeps no rows, so the plots of the data and the residuals need the training `data` again.
        """
        return Page(self._findings(None, data, path, options)[0])

    def plot(self, data: Any = None, **options: Unpack[Common]) -> None:
        """Prints the report's main one or two plots as text."""
        print(self._findings(None, data, None, options)[1], end="")

    def save(self, path: AnyPath) -> None:
        """Writes the model file that `plumbfit.load` and the `plumb` command read. It appears whole or not at all."""
        self._model.save(os.path.expanduser(path))
