"""The core alone, beside the CapacityScheduler in process, and how a decision's cost grows."""

import argparse
import json
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from peers import REPOSITORY, YarnCluster, hadoop
from peers.yarn import TUNED_JVM
from report import figure, machine, publish, table
from workloads import CAPACITY, tree


@dataclass(frozen=True)
class Size:
    nodes: int
    queues: int
    applications: int
    slots: int = 128
    """On each node."""

    def __str__(self) -> str:
        queues = "1 queue" if self.queues == 1 else f"{self.queues:,} queues"
        return f"{self.nodes:,} nodes, {queues}, {self.applications:,} applications"


COMPARED = [Size(1000, 1, 100), Size(1000, 100, 100), Size(1000, 1000, 1000)]
# Large enough for each application to get a hundred containers in a round, but for the last.
BASE = Size(1000, 100, 1000, slots=2000)
GROWN = {
    "nodes": replace(BASE, nodes=10_000),
    "queues": replace(BASE, queues=1000),
    "applications": replace(BASE, applications=10_000),
    "applications, 10 containers to a call": replace(BASE, applications=10_000, slots=200),
}


def rate(command: Sequence[str | Path]) -> float:
    run = subprocess.run(command, capture_output=True, text=True)
    if run.returncode != 0:
        raise RuntimeError(f"{command[0]} failed:\n{run.stdout}{run.stderr}")
    return float(json.loads(run.stdout.splitlines()[-1])["decisions_a_second"])


def measure(size: Size, seconds: float, seed: int, yarn_warm_up: float | None = None) -> float:
    """Of Heddle, or of YARN if it is given a warm-up. Both read the same files."""
    parents = min(size.queues, 10)
    capacity, leaves = (
        tree(parents, size.queues // parents) if size.queues > 1 else ({}, ["default"])
    )
    counts = [str(size.nodes), str(size.slots), str(size.applications)]
    rest = [str(seconds), str(seed), *leaves]
    with tempfile.TemporaryDirectory() as folder:
        conf = YarnCluster(Path(folder), {}, {**CAPACITY, **capacity}, tuned=True).conf
        if yarn_warm_up is None:
            return rate([REPOSITORY / "build/heddle-core", conf, *counts, *rest])
        classes = hadoop.compile_java(Path(__file__).with_name("core"))
        options = [*TUNED_JVM, f"-Djava.io.tmpdir={folder}"]
        java = hadoop.java_command(
            "CapacityBench", conf, classes, options=options, log_level="ERROR"
        )
        return rate([*java, *counts, str(yarn_warm_up), *rest])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="one comparison only")
    parser.add_argument("--smoke", action="store_true", help="only prove that it runs")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    seconds, warm_up = (0.2, 0.2) if arguments.smoke else (2, 12)

    compared = {}
    for size in COMPARED[: 1 if arguments.quick or arguments.smoke else None]:
        print(size, file=sys.stderr)
        yarn = measure(size, 3 * seconds, arguments.seed, warm_up)
        compared[str(size)] = (yarn, measure(size, seconds, arguments.seed))
    base = measure(BASE, seconds, arguments.seed)
    grown = {name: measure(size, seconds, arguments.seed) for name, size in GROWN.items()}

    comparison = table(
        ["decisions a second", "CapacityScheduler", "Heddle", "ratio"],
        [[name, figure(y), figure(h), f"{figure(h / y)}x"] for name, (y, h) in compared.items()],
    )
    growth = table(
        ["growth", "ns for a decision", "cost"],
        [
            [str(BASE), figure(1e9 / base), "1x"],
            *([f"10x the {n}", figure(1e9 / r), f"{figure(base / r)}x"] for n, r in grown.items()),
        ],
    )
    markdown = f"## The core alone\n\nOne thread of {machine()}.\n\n{comparison}\n{growth}"
    publish("core", markdown, {"compared": compared, "base": base, "grown": grown})


if __name__ == "__main__":
    main()
