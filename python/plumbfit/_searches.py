"""The results of `tune` and `compare`."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING, Any

from . import _frames
from ._fit import Fit
from ._forms import AnyPath
from ._options import Common
from ._result import Page, Result

if TYPE_CHECKING:
    from typing_extensions import Unpack


class _Search(Result):
    _json: str
    _text: str
    _html: str

    def to_dict(self) -> dict[str, Any]:
        """The object that the command prints with `--json`."""
        result: dict[str, Any] = json.loads(self._json)
        return result

    def _shown(self) -> tuple[str, str]:
        return self._text, self._html


class Tuning(_Search):
    """The result of `plumbfit.tune`. `best` is the chosen value, and `fit` its model."""

    def __init__(self, fit: Fit, forms: list[str]) -> None:
        self.fit = fit
        self._json, self._text, self._html, self._plot = forms

    @property
    def points(self) -> Any:
        """A table of each `value` with its `train` and `validation` error."""
        return _frames.records(self.to_dict()["points"], ("value", "train", "validation"), self.fit._library)

    def plot(self) -> None:
        """Prints both errors as a plot made of text."""
        print(self._plot, end="")

    def report(self, path: AnyPath | None = None, data: Any = None, **options: Unpack[Common]) -> Page:
        """As `Fit.report` for the best model, with the errors of all."""
        return Page(self.fit._findings(self._json, data, path, options)[0])


class Comparison(_Search):
    """The result of `plumbfit.compare`."""

    def __init__(self, forms: list[str], library: str | None) -> None:
        self._json, self._text, self._html = forms
        self._library = library

    @property
    def models(self) -> Any:
        """A table with a row for each `formula`: `rss`, `aic`, `validation_rmse`, `f_statistic`, `p_value`, ..."""
        rows = self.to_dict()["models"]
        keys = dict.fromkeys(key for row in rows for key in row if key not in ("validated_by", "test"))
        return _frames.records(rows, list(keys), self._library)
