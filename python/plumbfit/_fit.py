"""The results of `fit` and `tune`."""

from __future__ import annotations

import html
import json
import os
from typing import TYPE_CHECKING, Any

from . import _frames, _native
from ._messages import in_python_terms, python_terms, warn
from ._options import Options, PredictOptions, ScoreOptions
from ._sources import source

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray
    from typing_extensions import Unpack

_COEFFICIENT_KEYS = ("name", "estimate", "std_error", "statistic", "p_value", "lower", "upper")


def notes_of(result: dict[str, Any]) -> list[tuple[str, str]]:
    return [(note["kind"], note["message"]) for note in result["notes"]]


class _Result:
    """A result whose JSON keys are also its attributes, and which shows itself with its notes."""

    def to_dict(self) -> dict[str, Any]:
        raise NotImplementedError

    def _shown(self) -> tuple[str, str]:
        """As text, and as HTML."""
        raise NotImplementedError

    def __getattr__(self, name: str) -> Any:
        # Pickle and notebooks probe for private names before there is anything to read.
        if not name.startswith("_") and name in (result := self.to_dict()):
            return result[name]
        raise AttributeError(f"{type(self).__name__} has no {name!r}")

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *self.to_dict()})

    def _notes(self) -> list[str]:
        return [f"note ({kind}): {in_python_terms(message)}" for kind, message in notes_of(self.to_dict())]

    def __repr__(self) -> str:
        notes = [
            "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in note)
            for note in self._notes()
        ]
        return "\n".join([self._shown()[0], *notes]).rstrip()

    def _repr_html_(self) -> str:
        return self._shown()[1] + "".join(f"<p>{html.escape(note)}</p>" for note in self._notes())


class Fit(_Result):
    """A fitted model, from `plumbfit.fit` or `plumbfit.load`.

    Each key of `to_dict()` is also an attribute: `fit.r_squared`, `fit.sigma`, `fit.penalty`, `fit.notes`.
    It holds sums over the training rows, but none of the rows, and it pickles.
    """

    def __init__(self, model: _native.Model, library: str | None = None) -> None:
        self._model = model
        self._library = library

    def to_dict(self) -> dict[str, Any]:
        """The object that `plumb fit --json` prints."""
        report: dict[str, Any] = json.loads(self._model.report())
        return report

    def _shown(self) -> tuple[str, str]:
        return self._model.text(), self._model.html()

    def _names(self) -> list[str]:
        return [
            f"{row['class']}: {row['name']}" if "class" in row else row["name"]
            for row in self.to_dict()["coefficients"]
        ]

    @property
    def coefficients(self) -> Any:
        """A table of `name`, `estimate`, `std_error`, `statistic`, `p_value`, `lower` and `upper`.

        It is of the training data's library. In pandas the names are its index too. More than two classes add `class`.
        """
        rows = self.to_dict()["coefficients"]
        keys = ("class", *_COEFFICIENT_KEYS) if rows and "class" in rows[0] else _COEFFICIENT_KEYS
        return _frames.records(rows, keys, self._library, self._names())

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
        if count < 1:
            raise ValueError("count is at least 1")
        with python_terms():
            return _frames.table(dict(zip(self._names(), self._model.draw(count, seed).T, strict=True)), self._library)

    def predict(self, data: Any, **options: Unpack[PredictOptions]) -> Any:
        """A table of the library of `data`, with a `prediction` for each of its rows, in order and with its index.

        `interval="confidence"` or `"prediction"` adds `lower` and `upper`, and `keep` copies input columns.
        A row that cannot be computed has NaN or null, and a warning says why.
        """
        with python_terms():
            chosen = Options(options, PredictOptions)
            rows = self._model.predict(
                source(data, self._model.inputs() + chosen.columns(), chosen.reading), chosen.call()
            )
        warn(rows.notes())
        return _frames.per_row(rows, data, chosen.engine.get("keep", []))

    def score(self, data: Any, **options: Unpack[ScoreOptions]) -> dict[str, Any]:
        """The errors on `data`, which has the response: `rmse`, `mae`, `r_squared`, `coverage`, `rows`, ..."""
        with python_terms():
            chosen = Options(options, ScoreOptions)
            score: dict[str, Any] = json.loads(
                self._model.score(source(data, self._model.inputs() + chosen.columns(), chosen.reading), chosen.call())
            )
        warn(notes_of(score))
        return score

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the model file that `plumbfit.load` and the `plumb` command read. It appears whole or not at all."""
        self._model.save(os.path.expanduser(path))


class Tuning(_Result):
    """The result of `plumbfit.tune`. `best` is the chosen value, and `fit` its model."""

    def __init__(self, fit: Fit, forms: list[str]) -> None:
        self.fit = fit
        self._json, self._text, self._html, self._plot = forms

    def to_dict(self) -> dict[str, Any]:
        """The object that `plumb tune --json` prints, with the coefficients at each point."""
        result: dict[str, Any] = json.loads(self._json)
        return result

    def _shown(self) -> tuple[str, str]:
        return self._text, self._html

    @property
    def points(self) -> Any:
        """A table of each `value` with its `train` and `validation` error."""
        return _frames.records(self.to_dict()["points"], ("value", "train", "validation"), self.fit._library)

    def plot(self) -> None:
        """Prints both errors as a plot made of text."""
        print(self._plot, end="")
