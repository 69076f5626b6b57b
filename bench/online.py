"""SGD, the perceptron and logistic regression. Each of our fits must end at a loss no worse than the peers'."""

import sys
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import plumbfit.sklearn as ours
import polars as pl
import scipy.sparse
import sklearn.linear_model as theirs
from harness import PLUMB, WORK, against, best_time, run
from sklearn.metrics import log_loss, mean_squared_error, zero_one_loss

FIVE_EPOCHS = {"max_iter": 5, "tol": None, "random_state": 0}


def compare(name: str, x: Any, y: Any, loss: Callable[[Any], float], *models: Any) -> dict[str, str]:
    timed = [best_time(lambda model=model: model.fit(x, y)) for model in models]
    times, losses = [time for time, _ in timed], [loss(model) for _, model in timed]
    if losses[0] > min(losses[1:]) * (1 + 1e-6):
        raise AssertionError(f"{name}: the losses are {losses}")
    cells = against(times[0], {"fastest peer": min(times[1:])})
    return {"fit": name} | cells | {"loss": f"{losses[0]:.5f}", "peers' least": f"{min(losses[1:]):.5f}"}


def from_file(x: np.ndarray, y: np.ndarray) -> dict[str, str]:
    """Vowpal Wabbit reads the same rows in its own text format."""
    csv, text = WORK / "online.csv", WORK / "online.vw"
    frame = pl.DataFrame(x.round(5)).with_columns(y=y.round(5))
    frame.write_csv(csv)
    features = [pl.format(f"{index}:{{}}", name) for index, name in enumerate(frame.columns[:-1])]
    frame.select(pl.concat_str(["y", pl.lit("|"), *features], separator=" ")).write_csv(text, include_header=False)
    one_pass = ["--solver", "sgd", "--epochs", 1, "--tolerance", 0, "-o", WORK / "online.json"]
    our_time, _ = best_time(lambda: run(PLUMB, "fit", "y ~ .", csv, *one_pass))
    wabbit = [sys.executable, "-m", "vowpalwabbit", "--quiet", "-d"]
    their_time, _ = best_time(lambda: run(*wabbit, text, "-f", WORK / "online.model"))
    start_up, _ = best_time(lambda: run(*wabbit, "/dev/null"))
    run(*wabbit, text, "-t", "-i", WORK / "online.model", "-p", WORK / "theirs.txt")
    run(PLUMB, "predict", WORK / "online.json", csv, "-o", WORK / "ours.csv")
    predictions = np.loadtxt(WORK / "ours.csv", skiprows=1), np.loadtxt(WORK / "theirs.txt")
    our_loss, their_loss = (mean_squared_error(y, predicted) for predicted in predictions)
    if our_loss > their_loss:
        raise AssertionError(f"one pass: the losses are {our_loss} and {their_loss}")
    cells = against(our_time, {"fastest peer": their_time - start_up})
    return {"fit": "SGD, one pass of a CSV"} | cells | {"loss": f"{our_loss:.5f}", "peers' least": f"{their_loss:.5f}"}


def rows(only: str) -> Iterator[dict[str, str]]:
    from sklearnex.linear_model import LogisticRegression

    warnings.simplefilter("ignore")
    random = np.random.default_rng(0)
    # The columns are standardised, since the peers diverge or stall on raw ones.
    x = random.normal(size=(500_000, 90)) * 0.9 + random.normal(size=(500_000, 1)) * 0.19**0.5
    y = x @ random.normal(size=90) / 5 + random.normal(size=500_000)
    up = (y > 0).astype(int)

    def sparse() -> dict[str, str]:
        columns = (random.integers(0, 3333, (1_000_000, 30)) + 3333 * np.arange(30)).ravel()
        parts = (random.normal(size=columns.size), columns, np.arange(0, columns.size + 1, 30))
        z = scipy.sparse.csr_matrix(parts, shape=(1_000_000, 100_000))
        target = z @ random.normal(size=100_000) / 5 + random.normal(size=1_000_000)

        def objective(model: Any) -> float:
            return float(mean_squared_error(target, model.predict(z)) + model.alpha * model.coef_ @ model.coef_)

        models = (module.SGDRegressor(**FIVE_EPOCHS) for module in (ours, theirs))
        return compare("SGD, sparse 1M × 100,000", z, target, objective, *models)

    cases: dict[str, Callable[[], dict[str, str]]] = {
        "sgd": lambda: compare(
            "SGD, five epochs",
            x,
            y,
            lambda model: mean_squared_error(y, model.predict(x)),
            *(module.SGDRegressor(**FIVE_EPOCHS) for module in (ours, theirs)),
        ),
        "perceptron": lambda: compare(
            "Perceptron, five epochs",
            x,
            up,
            lambda model: zero_one_loss(up, model.predict(x)),
            *(module.Perceptron(**FIVE_EPOCHS) for module in (ours, theirs)),
        ),
        "logistic": lambda: compare(
            "Logistic regression",
            x,
            up,
            lambda model: log_loss(up, model.predict_proba(x)),
            ours.LogisticRegression(),
            theirs.LogisticRegression(),
            LogisticRegression(),
        ),
        "sparse": sparse,
        "file": lambda: from_file(x, y),
    }
    return (case() for name, case in cases.items() if only in name)
