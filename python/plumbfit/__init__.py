"""Linear models from a formula and any table: fast, exact, with standard errors, and streamed.

    fit = plumbfit.fit("price ~ area + rooms + district", "sales/*.parquet")
    fit.predict(new_houses, interval="prediction")

`plumbfit.sklearn` has classes that stand in for scikit-learn's.
"""

from ._api import fit, load, transform, tune
from ._fit import Fit, Tuning
from ._messages import FitWarning
from ._native import VERSION as __version__

__all__ = ["Fit", "FitWarning", "Tuning", "__version__", "fit", "load", "transform", "tune"]
