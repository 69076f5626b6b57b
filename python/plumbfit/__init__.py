"""Linear models from a formula and any table: fast, exact, with standard errors, and streamed.

    fit = plumbfit.fit("price ~ area + rooms + district", "sales/*.parquet")
    fit.predict(new_houses, interval="prediction")

`plumbfit.sklearn` has classes that stand in for scikit-learn's.
"""

from ._api import compare, fit, load, merge, transform, tune
from ._fit import Fit
from ._messages import FitWarning
from ._native import VERSION as __version__
from ._result import Page
from ._searches import Comparison, Tuning

__all__ = [
    "Comparison",
    "Fit",
    "FitWarning",
    "Page",
    "Tuning",
    "__version__",
    "compare",
    "fit",
    "load",
    "merge",
    "transform",
    "tune",
]
