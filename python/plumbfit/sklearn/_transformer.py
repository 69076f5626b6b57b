"""`FormulaTransformer`."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from .. import _native
from .._columns import floats
from .._forms import Columns, Numbers, Reading, Source
from .._frames import library_of, matrix
from .._messages import python_terms
from .._options import Options, TransformOptions
from .._sources import source
from ._base import Floats, numbered_names


class FormulaTransformer(TransformerMixin, BaseEstimator):
    """Makes the columns of a formula, such as `"~ ns(age, 4) + district"`, for any other estimator.

    `fit` learns knots, scales and levels. X is a data frame, or an array whose columns are `x0`, `x1`, ...
    A row with a missing value is NaN throughout unless `on_missing="fill"`, and so is one with a level
    that `fit` never saw unless `unseen="average"`.
    """

    def __init__(self, formula: str = "~ .", *, on_missing: str = "drop", unseen: str = "empty") -> None:
        self.formula = formula
        self.on_missing = on_missing
        self.unseen = unseen

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _source(self, x: Any, wanted: list[str] | None, *, reset: bool) -> Source:
        names = getattr(x, "columns", [])
        if library_of(x) in ("pandas", "polars") and len(names) and all(isinstance(name, str) for name in names):
            return source(validate_data(self, x, reset=reset, skip_check_array=True), wanted, Reading())
        x = validate_data(self, x, reset=reset, ensure_all_finite="allow-nan")
        return Columns([Numbers(list(getattr(self, "feature_names_in_", numbered_names(x.shape[1]))), floats(x))])

    def fit(self, X: Any, y: Any = None) -> "FormulaTransformer":
        """Learns from X; y is not used."""
        with python_terms():
            table, call = (
                self._source(X, _native.names_in(self.formula), reset=True),
                Options({"on_missing": self.on_missing}, TransformOptions).call(),
            )
            self.transformer_ = _native.Transformer.fit(self.formula, table, call)
        return self

    def transform(self, X: Any) -> Floats:
        """The formula's columns for each row of X, without the intercept."""
        check_is_fitted(self)
        with python_terms():
            table = self._source(X, self.transformer_.inputs(), reset=False)
            rows = table.rows() if isinstance(table, Columns) else len(X)
            return matrix(self.transformer_, table, rows, Options({"unseen": self.unseen}, TransformOptions).call()).T

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """The names of the columns that `transform` makes."""
        check_is_fitted(self)
        if input_features is not None and len(input_features) != self.n_features_in_:
            raise ValueError(f"input_features should have length equal to number of features ({self.n_features_in_})")
        if input_features is not None and list(input_features) != list(
            getattr(self, "feature_names_in_", input_features)
        ):
            raise ValueError("input_features is not equal to feature_names_in_")
        return np.array(self.transformer_.names(), dtype=object)
