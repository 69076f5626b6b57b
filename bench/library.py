"""The Rust library beside its peers, by the program in `rust`."""

from collections.abc import Iterator

from harness import HERE, WORK, against, run


def rows(only: str) -> Iterator[dict[str, str]]:
    options = ["--manifest-path", HERE / "rust/Cargo.toml", "--target-dir", WORK / "target"]
    for line in run("cargo", "run", "--quiet", "--release", *options).splitlines():
        count, columns, ours, linfa, smartcore = map(float, line.split())
        if only in (name := f"{count:,.0f} × {columns:.0f}"):
            yield {"matrix": name} | against(ours, {"linfa-linear": linfa, "smartcore": smartcore})
