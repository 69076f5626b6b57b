"""Runs the chosen suites, or all, and prints a Markdown table for each."""

import importlib
import sys

from harness import machine, print_table

SUITES = ["files", "dialects", "arrays", "penalties", "online", "inference", "spark", "everyday", "growth", "library"]


def main(choices: list[str]) -> None:
    print(machine())
    for choice in choices or SUITES:
        suite, _, only = choice.partition(":")
        if suite not in SUITES:
            sys.exit(f"no suite {suite}; the suites are {', '.join(SUITES)}")
        print(f"\n## {suite}\n")
        print_table(importlib.import_module(suite).rows(only))


if __name__ == "__main__":
    main(sys.argv[1:])
