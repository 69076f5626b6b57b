"""Stand-ins for scikit-learn's linear models: changing the import is enough.

They keep its parameters, objectives, folds and fitted attributes. All but SGD and the perceptron solve
to the optimum whatever `tol`, `max_iter` and `solver` say. They never change X, and use every core unless
`n_jobs` is a number.
"""

from importlib.util import find_spec

if find_spec("sklearn") is None:
    raise ModuleNotFoundError("plumbfit.sklearn needs scikit-learn: pip install 'plumbfit[sklearn]'", name="sklearn")

from ._bayes import BayesianRidge
from ._elastic_net import ElasticNet, ElasticNetCV, Lasso, LassoCV
from ._least_squares import LinearRegression
from ._online import LogisticRegression, Perceptron, SGDRegressor
from ._ridge import Ridge, RidgeCV
from ._transformer import FormulaTransformer

__all__ = [
    "BayesianRidge",
    "ElasticNet",
    "ElasticNetCV",
    "FormulaTransformer",
    "Lasso",
    "LassoCV",
    "LinearRegression",
    "LogisticRegression",
    "Perceptron",
    "Ridge",
    "RidgeCV",
    "SGDRegressor",
]
