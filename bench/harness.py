"""Timing, memory, agreement and tables, for every suite."""

import os
import platform
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

HERE = Path(__file__).resolve().parent
WORK = HERE / ".work"
PLUMB = HERE.parent / "target/release/plumb"
RSCRIPT = WORK / "r/bin/Rscript"

T = TypeVar("T")


@dataclass
class Timed:
    """The result of a peer that times itself, so that its start-up does not count."""

    seconds: float
    result: Any


def best_time(work: Callable[[], T], budget: float = 2.0) -> tuple[float, T]:
    """The least time of at least three runs, or of one that is slow, and the result."""
    times: list[float] = []
    while not times or (len(times) < 3 and sum(times) < 10 * budget) or sum(times) < budget:
        start = time.perf_counter()
        result = work()
        if isinstance(result, Timed):
            return result.seconds, result.result
        times.append(time.perf_counter() - start)
    return min(times), result


@dataclass
class Finished:
    output: str
    megabytes: float


# A child's peak memory starts from its parent's, so a small parent has to do the measuring.
_MEASURE = """
import os, sys
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print(usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6)
sys.exit(os.waitstatus_to_exitcode(status))
"""


def run(*command: object) -> str:
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise RuntimeError(f"{command} failed:\n{done.stderr}")
    return done.stdout


def run_measured(*command: object) -> Finished:
    """Runs a command, and finds its peak resident memory."""
    output, _, megabytes = run(sys.executable, "-IS", "-c", _MEASURE, *command).rstrip().rpartition("\n")
    return Finished(output, float(megabytes))


def check_agreement(name: str, ours: ArrayLike, theirs: ArrayLike, digits: int = 6) -> None:
    error = np.linalg.norm(np.subtract(ours, theirs)) / np.linalg.norm(ours)
    if not error <= 10.0**-digits:
        raise AssertionError(f"{name} differs from plumbfit by {error:.1e}")


def seconds(value: float) -> str:
    return f"{value:.3g} s" if value >= 0.1 else f"{value * 1e3:.3g} ms"


def against(ours: float, peers: dict[str, float]) -> dict[str, str]:
    """The cells that compare our time with each peer's, and with the fastest."""
    cells = {"plumbfit": seconds(ours)} | {name: seconds(value) for name, value in peers.items()}
    return cells | {"ratio": f"{min(peers.values()) / ours:.1f}×"}


def print_table(rows: Iterable[dict[str, str]]) -> None:
    header: Sequence[str] = ()
    for row in rows:
        if not row.keys() <= set(header):
            print("\n" if header else "", end="")
            header = list(row)
            print("| " + " | ".join(header) + " |\n" + "|---" * len(header) + "|")
        print("| " + " | ".join(row.get(name, "") for name in header) + " |", flush=True)


def machine() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    facts = {key.strip(): value.strip() for key, _, value in (line.partition(":") for line in lines)}
    model = f"{facts['model name']} (family {facts['cpu family']})" if "model name" in facts else platform.processor()
    return f"{model}, {os.cpu_count()} cores"
