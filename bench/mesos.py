"""How soon a Mesos framework is offered room, and how soon a task that it launches runs.

No Mesos master is run. The baseline is its default --allocation_interval of one second.
"""

import argparse
import random
import tempfile
import time
from contextlib import closing
from pathlib import Path
from statistics import median, quantiles

from peers import HeddleCluster, wait_until
from peers.mesos import Framework, task
from report import figure, machine, publish, table

BASELINE_MS = 1000
TO_OFFER = "Subscribe to first offer"
TO_RUNNING = "Accept to TASK_RUNNING"


def one_round(cluster: HeddleCluster) -> dict[str, float]:
    subscribing = time.monotonic()
    with closing(Framework(cluster)) as framework:
        offer = framework.offer()
        offered = time.monotonic()
        framework.launch(offer, task(offer, "sleeper"))
        framework.wait_for("sleeper", "RUNNING")
        running = time.monotonic()
        framework.call("KILL", task_id={"value": "sleeper"})
        framework.wait_for("sleeper", "KILLED")
        framework.call("TEARDOWN")
    return {TO_OFFER: 1000 * (offered - subscribing), TO_RUNNING: 1000 * (running - offered)}


def measure(rounds: int) -> dict[str, list[float]]:
    samples: dict[str, list[float]] = {TO_OFFER: [], TO_RUNNING: []}
    with tempfile.TemporaryDirectory() as folder, HeddleCluster(Path(folder)) as cluster:
        cluster.start_manager()
        node = cluster.start_node()
        wait_until(lambda: "has joined" in node.output(), "the node to join")
        for _ in range(rounds):
            # So that rounds do not keep step with the node's heartbeats.
            time.sleep(random.uniform(0, 0.1))
            for what, value in one_round(cluster).items():
                samples[what].append(value)
    return samples


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.set_defaults(rounds=500)
    for flag, count, purpose in [
        ("--quick", 100, "fewer rounds"),
        ("--smoke", 5, "only show that it runs"),
    ]:
        parser.add_argument(flag, dest="rounds", action="store_const", const=count, help=purpose)
    rounds = parser.parse_args().rounds

    samples = measure(rounds)
    rows = [
        [
            what,
            figure(median(values)),
            figure(quantiles(values, n=100, method="inclusive")[-1]),
            figure(BASELINE_MS),
            f"{figure(BASELINE_MS / median(values))}x",
        ]
        for what, values in samples.items()
    ]
    header = ["Milliseconds", "Median", "99th percentile", "Mesos's allocation interval", "Ratio"]
    markdown = table(header, rows)
    markdown += (
        f"\nRounds: {rounds}, each a new framework in JSON on one node. The baseline is stated, "
        f"not measured. Machine: {machine()}.\n"
    )
    publish("mesos", markdown, {"rounds": rounds, "samples": samples})


if __name__ == "__main__":
    main()
