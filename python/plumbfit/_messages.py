"""The engine's notes and errors, in Python's terms."""

import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class FitWarning(UserWarning):
    """A note: what was done to the data, or what to doubt. `kind` is its kind, such as "missing"."""

    def __init__(self, message: str, kind: str = "") -> None:
        super().__init__(message)
        self.kind = kind


_WORDS = (
    "fill|average|loo|dmy|mdy|ymd|ols|ridge|lasso|elastic-net|bayes|logistic|perceptron|exact|gd|sgd|hc[0-3]|confidence"
    "|rmse|error-rate|cross-entropy"
)
# The user's own text, in quotes or backticks, is matched only to be passed over.
_OPTION = re.compile(
    rf'"(?:[^"\\]|\\.)*"|`[^`]*`|(?<![\w-])--([a-z][a-z1-]*[a-z])(?: ({_WORDS}|[.,](?= )|"[^"]*"|-?inf)(?![\w:]))?'
)


def in_python_terms(message: str) -> str:
    """Respells `--on-missing fill` as `on_missing="fill"`."""

    def respell(match: re.Match[str]) -> str:
        option, value = match.groups()
        if option is None:
            return match[0]
        if option == "no-standardize":
            return "standardize=False"
        if option == "like":
            return "a model in place of the formula"
        if option in ("original-scale", "anova"):
            return option.replace("-", "_") + "=True"
        return option.replace("-", "_") + ("=" if value is None else '="{}"'.format(value.strip('"')))

    message = message.replace("--like the first", "the first in place of the formula")
    # A formula's excerpt, and the marks under it, must stay aligned.
    return "\n".join(line if line.startswith("    ") else _OPTION.sub(respell, line) for line in message.split("\n"))


@contextmanager
def python_terms(place: str = "") -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        if len(error.args) == 1 and isinstance(error.args[0], str):
            error.args = (place + in_python_terms(error.args[0]),)
        raise


def warn(notes: Iterable[tuple[str, str]], depth: int = 1) -> None:
    """Issues each kind and message, as from the caller of the public function that is `depth` calls up."""
    for kind, message in notes:
        warnings.warn(FitWarning(in_python_terms(message), kind), stacklevel=2 + depth)
