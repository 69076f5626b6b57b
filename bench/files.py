"""From a file to a fit: `plumb` as a whole process, the peers without their start-up."""

import json
import os
import shutil
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import polars as pl
import tables
from harness import HERE, PLUMB, RSCRIPT, against, best_time, check_agreement, run, run_measured, seconds


def song_parquet() -> Path:
    return tables.cached("song.parquet", lambda path: pl.read_csv(tables.song()).write_parquet(path))


def ten_times(source: Path) -> Path:
    def write(path: Path) -> None:
        with path.open("wb") as target:
            for copy in range(10):
                with source.open("rb") as rows:
                    header = rows.readline()
                    target.write(header if copy == 0 else b"")
                    shutil.copyfileobj(rows, target)

    return tables.cached(f"ten-{source.name}", write)


CASES: dict[str, Callable[[], Path]] = {
    "CSV, 515,345 × 90, five decimals": tables.song,
    "CSV, 10M × 8": lambda: tables.csv("tall", lambda: tables.numbers(10_000_000, 8)),
    "CSV, 1M × 20, seventeen digits": lambda: tables.csv("long", lambda: tables.numbers(1_000_000, 20), None),
    "CSV, 2M × 5 and factors of 50 and 300 levels": lambda: tables.csv(
        "factors", lambda: tables.with_factors(2_000_000, 5, [50, 300])
    ),
    "Parquet, 515,345 × 90": song_parquet,
}

PEERS = {
    "Polars, scikit-learn": [sys.executable, HERE / "peers/polars_fit.py", "sklearn"],
    "Polars, intelex": [sys.executable, HERE / "peers/polars_fit.py", "sklearnex"],
    "fread, fixest": [RSCRIPT, HERE / "peers/fixest.R"],
}


def compare(name: str, path: Path) -> dict[str, str]:
    command = [PLUMB, "fit", "y ~ .", path, "--json"]
    ours, output = best_time(lambda: run(*command))
    numeric = [row for row in json.loads(output)["coefficients"] if row["name"].startswith("x")]
    times, memories = {}, []
    for peer, program in PEERS.items():
        finished = run_measured(*program, path)
        result = json.loads(finished.output.splitlines()[-1])
        for key in result.keys() & {"estimate", "std_error"}:
            check_agreement(f"{peer} on {name}", [row[key] for row in numeric], result[key])
        times[peer] = result["seconds"]
        memories.append(finished.megabytes)
    memory = {"memory": f"{run_measured(*command).megabytes:.0f} MB", "peers' least": f"{min(memories):.0f} MB"}
    return {"file": name} | against(ours, times) | memory


def read_bytes(path: Path) -> None:
    """Copies a file out of the system's cache on all cores, and does nothing with it."""
    cores, piece = os.cpu_count() or 1, 1 << 20

    def read_share(core: int) -> None:
        with path.open("rb", buffering=0) as file:
            buffer = bytearray(piece)
            for offset in range(core * piece, path.stat().st_size, cores * piece):
                os.preadv(file.fileno(), [buffer], offset)

    with ThreadPoolExecutor(cores) as pool:
        list(pool.map(read_share, range(cores)))


def share_of_limit(name: str, path: Path) -> dict[str, str]:
    (ours, _), (limit, _) = best_time(lambda: run(PLUMB, "fit", "y ~ .", path)), best_time(lambda: read_bytes(path))
    speed = f"{path.stat().st_size / ours / 1e9:.1f} GB/s"
    return {"text": name, "speed": speed, "reading alone": seconds(limit), "share of that limit": f"{limit / ours:.0%}"}


def rows(only: str) -> Iterator[dict[str, str]]:
    yield from (compare(name, make()) for name, make in CASES.items() if only in name)
    name = "CSV, 5,153,450 × 90"
    if only in name:
        command = [PLUMB, "fit", "y ~ .", ten_times(tables.song())]
        ours, _ = best_time(lambda: run(*command))
        yield {"file": name, "plumbfit": f"{ours:.3g} s", "memory": f"{run_measured(*command).megabytes:.0f} MB"}
    texts = {name: make for name, make in CASES.items() if name.startswith("CSV")}
    yield from (share_of_limit(name, make()) for name, make in texts.items() if only in f"limit of {name}")
