"""Prints a benchmark's results as Markdown, and keeps them under build/bench."""

import argparse
import json
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import median
from typing import TypeVar

import psutil

from peers import REPOSITORY

T = TypeVar("T")
RESULTS = REPOSITORY / "build/bench"


def choose_effort(description: str, full: T, quick: T, smoke: T) -> T:
    """By the command line's --quick or --smoke."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--quick", action="store_true", help="fewer rounds")
    parser.add_argument("--smoke", action="store_true", help="only show that it runs")
    arguments = parser.parse_args()
    return smoke if arguments.smoke else quick if arguments.quick else full


def machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    cores = len(os.sched_getaffinity(0))
    memory = psutil.virtual_memory().total / 2**30
    return f"{cores} cores ({model[1] if model else os.uname().machine}), {memory:.0f} GiB"


def figure(value: float) -> str:
    """Three significant digits, or the whole number."""
    return f"{value:,.0f}" if value >= 99.95 else f"{value:#.3g}"


def spread(values: Sequence[float]) -> str:
    return f"{figure(median(values))} ({figure(min(values))} to {figure(max(values))})"


def table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """The first column is text, and the others are figures."""
    rule = ["---", *["--:"] * (len(header) - 1)]
    return "".join(f"| {' | '.join(row)} |\n" for row in [header, rule, *rows])


def publish(name: str, markdown: str, data: Mapping[str, object]) -> None:
    RESULTS.mkdir(parents=True, exist_ok=True)
    (RESULTS / f"{name}.md").write_text(markdown)
    (RESULTS / f"{name}.json").write_text(json.dumps({"machine": machine(), **data}, indent=2))
    print(f"\n{markdown}\nWritten to {RESULTS / name}.md and .json")
