"""A cluster of one node from start to first result: Hadoop's daemons beside Heddle's.

Each round starts both products afresh, in alternating order, and drives them with the same
clients. Hadoop's daemons run as shipped, except that a node retries a manager that is not up yet
after 10 ms, where it would wait for a second or more.
"""

import os
import random
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from dataclasses import asdict, dataclass
from enum import StrEnum
from pathlib import Path
from statistics import median

from peers import REPOSITORY, SPARK_4, HeddleCluster, SplitCluster, YarnCluster, hadoop, wait_until
from peers.client import Client
from peers.jvm import Jvm
from report import choose_effort, figure, machine, publish, spread, table

PRODUCTS: dict[str, type[SplitCluster]] = {"YARN": YarnCluster, "Heddle": HeddleCluster}
PROMPT_JOIN = {
    "ipc.client.connect.retry.interval": 10,
    "yarn.resourcemanager.connect.retry-interval.ms": 10,
}
HEARTBEAT_S = 1.0


class Measure(StrEnum):
    SERVING = "Start to serving, node joined (ms)"
    RESIDENT = "Idle memory of both daemons, resident (MiB)"
    PROPORTIONAL = "The same, shared pages counted once (MiB)"
    FIRST_CONTAINER = "Submission to first container running (ms)"
    SPARK = "Small Spark job, end to end (s)"


@dataclass(frozen=True)
class Effort:
    rounds: int
    settle_s: float
    submissions: int
    spark_jobs: int


FULL = Effort(rounds=7, settle_s=5, submissions=5, spark_jobs=1)
QUICK = Effort(rounds=3, settle_s=2, submissions=3, spark_jobs=1)
SMOKE = Effort(rounds=1, settle_s=0, submissions=1, spark_jobs=1)
WARM_UP = Effort(rounds=1, settle_s=0, submissions=3, spark_jobs=0)


def start_to_serving(cluster: SplitCluster, client: Client) -> float:
    started = time.monotonic()
    for daemon in [cluster.start_manager(wait=False), cluster.start_node(wait=False)]:
        daemon.wait_until_serving()
    wait_until(client.nodes, "the node to join", interval=0.002)
    return time.monotonic() - started


def submission_to_container(client: Client) -> float:
    """The container notes the time itself, so neither polling nor the reply counts."""
    stamp = client.cluster.folder / "stamp"
    stamp.write_text("")
    context = client.describe(f"date +%s%N >{stamp}; exec sleep 60")
    submitted = time.time_ns()
    application = client.submit_context(context)
    running = int(wait_until(stamp.read_text, "the container"))
    application.kill()
    wait_until(lambda: client.nodes()[0].getNumContainers() == 0, "the node to be empty")
    return (running - submitted) / 1e9


def spark_job(cluster: SplitCluster) -> float:
    command = [*SPARK_4.command(cluster), str(REPOSITORY / "examples/primes.py")]
    environment = {**os.environ, **SPARK_4.environment(cluster)}
    started = time.monotonic()
    job = subprocess.run(
        command, env=environment, cwd=cluster.folder, capture_output=True, text=True
    )
    if job.returncode != 0 or "There are 9592 primes" not in job.stdout:
        raise RuntimeError(f"the Spark job failed:\n{job.stdout}{job.stderr}")
    return time.monotonic() - started


def one_round(product: str, jvm: Jvm, effort: Effort) -> Iterator[tuple[Measure, float]]:
    with (
        tempfile.TemporaryDirectory(prefix="heddle-bench-") as folder,
        PRODUCTS[product](Path(folder), PROMPT_JOIN) as cluster,
        closing(Client(jvm, cluster)) as client,
    ):
        yield Measure.SERVING, 1000 * start_to_serving(cluster, client)

        time.sleep(effort.settle_s)
        memory = [process.memory_full_info() for process in cluster.processes()]
        yield Measure.RESIDENT, sum(use.rss for use in memory) / 2**20
        yield Measure.PROPORTIONAL, sum(use.pss for use in memory) / 2**20

        for _ in range(effort.submissions):
            # Real submissions fall anywhere between two of a node's heartbeats.
            time.sleep(random.uniform(0, HEARTBEAT_S))
            yield Measure.FIRST_CONTAINER, 1000 * submission_to_container(client)
        for _ in range(effort.spark_jobs):
            yield Measure.SPARK, spark_job(cluster)


def measure(effort: Effort) -> dict[Measure, dict[str, list[float]]]:
    samples: dict[Measure, dict[str, list[float]]] = {m: defaultdict(list) for m in Measure}
    with tempfile.TemporaryDirectory() as folder, closing(Jvm(Path(folder, "jvm.log"))) as jvm:
        # The client's JVM and the page cache are cold at first, which is neither product's doing.
        for product in PRODUCTS:
            list(one_round(product, jvm, WARM_UP))
        for number in range(effort.rounds):
            for product in sorted(PRODUCTS, reverse=number % 2 == 1):
                print(f"Round {number + 1} of {effort.rounds}: {product}", file=sys.stderr)
                for what, value in one_round(product, jvm, effort):
                    samples[what][product].append(value)
    return samples


def main() -> None:
    effort = choose_effort(__doc__, FULL, QUICK, SMOKE)
    samples = measure(effort)
    rows = [
        [
            what,
            spread(of["YARN"]),
            spread(of["Heddle"]),
            f"{figure(median(of['YARN']) / median(of['Heddle']))}x",
        ]
        for what, of in samples.items()
    ]
    markdown = table(["Median (range)", f"YARN {hadoop.VERSION}", "Heddle", "Ratio"], rows)
    markdown += f"\nRounds: {effort.rounds}. Spark {SPARK_4.version}. Machine: {machine()}.\n"
    publish("startup", markdown, {"effort": asdict(effort), "samples": samples})


if __name__ == "__main__":
    main()
