"""Spark jobs that tests start in the background."""

import re
from pathlib import Path

from peers import Daemon

JOBS = Path(__file__).with_name("jobs")

# Hadoop's clients otherwise wait 30 s before they call a restarted manager again.
PROMPT = {
    "spark.hadoop.yarn.resourcemanager.connect.retry-interval.ms": 200,
    "spark.hadoop.ipc.client.connect.retry.interval": 200,
    "spark.yarn.scheduler.heartbeat.interval-ms": 500,
}


class SparkJob(Daemon):
    """`spark-submit`. It works in the cluster's folder, so it ends with the cluster."""

    def __init__(self, spark, cluster, name, arguments, conf=None, mode="client"):
        command = [*spark.command(cluster, conf), "--deploy-mode", mode, *arguments]
        super().__init__(command, cluster.folder / f"{name}.log", spark.environment(cluster))
        cluster.daemons.append(self)

    def application_id(self):
        return self.wait_until(
            lambda: re.search(r"Submitted application (application_\d+_\d+)\s", self.output()),
            "the submission",
        )[1]


class GatedJob(SparkJob):
    """jobs/gated.py, whose tasks wait until `go`."""

    def __init__(self, spark, cluster, name="gated", tasks=2, conf=None, mode="client"):
        self.folder = cluster.folder / name
        (self.folder / "running").mkdir(parents=True)
        (self.folder / "stay").touch()
        arguments = [JOBS / "gated.py", self.folder, str(tasks)]
        super().__init__(spark, cluster, name, arguments, PROMPT | (conf or {}), mode)

    def executors(self):
        """Every container that has run a task."""
        return sorted(path.name for path in (self.folder / "running").iterdir())

    def wait_for_executors(self, count):
        self.wait_until(lambda: len(self.executors()) >= count, f"tasks in {count} executors")
        return self.executors()

    def go(self):
        (self.folder / "go").touch()

    def assert_finishes_right(self):
        self.go()
        (self.folder / "stay").unlink()
        assert self.wait() == 0
        assert int((self.folder / "result").read_text()) == sum(n * n for n in range(1000))
