"""Jobs of every kind and size, each beside the fastest way that the usual tools have. The worst ratio comes first."""

from collections.abc import Iterator

from harness import best_time, check_agreement, seconds

from . import applying, arrays, files, starting
from .job import JOBS

__all__ = ["applying", "arrays", "files", "rows", "starting"]


def rows(only: str) -> Iterator[dict[str, str]]:
    results = []
    for name, prepare in JOBS.items():
        if only not in name:
            continue
        job = prepare()
        ours, answer = best_time(job.ours, 1.0)
        times = {}
        for peer, work in job.peers.items():
            times[peer], theirs = best_time(work, 1.0)
            check_agreement(f"{peer} on {name}", job.numbers(answer), job.numbers(theirs), job.digits)
        peer = min(times, key=times.__getitem__)
        results.append((times[peer] / ours, name, ours, f"{peer}, {seconds(times[peer])}"))
    for ratio, name, ours, peer in sorted(results):
        yield {"job": name, "plumbfit": seconds(ours), "fastest peer": peer, "ratio": f"{ratio:.1f}×"}
