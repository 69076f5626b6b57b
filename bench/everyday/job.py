"""One job, and the list of all."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np


@dataclass
class Job:
    ours: Callable[[], Any]
    peers: Mapping[str, Callable[[], Any]]
    # From what each gives, the numbers that must agree. This is not timed.
    numbers: Callable[[Any], Any] = np.asarray
    digits: int = 6


JOBS: dict[str, Callable[[], Job]] = {}


def job(name: str, *arguments: object) -> Callable[[Callable[..., Job]], Callable[..., Job]]:
    def register(prepare: Callable[..., Job]) -> Callable[..., Job]:
        JOBS[name] = partial(prepare, *arguments)
        return prepare

    return register
