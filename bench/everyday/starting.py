"""From nothing to a first result, as whole processes."""

import sys

from harness import HERE, PLUMB, RSCRIPT, run

from .job import Job, job

HOUSES = HERE.parent / "examples/houses.csv"


@job("start: the command, on 400 rows")
def command() -> Job:
    script = f'fit <- lm(price ~ area, read.csv("{HOUSES}", comment.char = "#")); print(summary(fit))'
    peers = {"R": lambda: run(RSCRIPT, "-e", script)}
    return Job(lambda: run(PLUMB, "fit", "price ~ area", HOUSES), peers, slope, 3)


def slope(text: str) -> float:
    return next(float(line.split()[1]) for line in text.splitlines() if line.startswith("area"))


@job("start: Python with `import plumbfit`", "plumbfit", "statsmodels.formula.api")
@job("start: Python with `import plumbfit.sklearn`", "plumbfit.sklearn", "sklearn.linear_model")
def imports(ours: str, theirs: str) -> Job:
    peers = {theirs: lambda: run(sys.executable, "-c", f"import {theirs}; print(1)")}
    return Job(lambda: run(sys.executable, "-c", f"import {ours}; print(1)"), peers, float)
