"""Hadoop's own ResourceManager and NodeManager."""

from pathlib import Path

from peers import hadoop
from peers.cluster import SplitCluster
from peers.configuration import Properties, read_configuration, write_configuration
from peers.daemon import Command, free_port

_SERVERS = "org.apache.hadoop.yarn.server"

# The ResourceManager does not start without a queue file. This is the gist of the one it ships.
_ONE_QUEUE = {"root.queues": "default", "root.default.capacity": 100}

# The fastest settings that we found for a ResourceManager on few cores.
TUNED_JVM = ["-XX:+UseParallelGC", "-Xms4g", "-Xmx4g"]
_TUNED_SITE = {
    "yarn.resourcemanager.scheduler.client.thread-count": 4,
    "yarn.resourcemanager.resource-tracker.client.thread-count": 4,
}
_TUNED_CAPACITY = {
    "per-node-heartbeat.maximum-offswitch-assignments": 100,
    "per-node-heartbeat.maximum-container-assignments": 100,
}


class YarnCluster(SplitCluster):
    """With `tuned`, the ResourceManager is set up for throughput; otherwise it is as shipped."""

    def __init__(
        self,
        folder: Path,
        properties: Properties | None = None,
        capacity: Properties | None = None,
        tuned: bool = False,
    ) -> None:
        self._tuned = tuned
        site = {**(_TUNED_SITE if tuned else {}), **(properties or {})}
        super().__init__(folder, site, capacity or {})

    def write_capacity(self, capacity: Properties) -> None:
        has_queues = any(name.endswith("root.queues") for name in capacity)
        queues = {} if has_queues else _ONE_QUEUE
        super().write_capacity({**queues, **(_TUNED_CAPACITY if self._tuned else {}), **capacity})

    def _manager_command(self, data: Path) -> Command:
        return hadoop.java_command(
            f"{_SERVERS}.resourcemanager.ResourceManager",
            self.conf,
            options=[*_scratch(data), *(TUNED_JVM if self._tuned else [])],
            log_level="WARN" if self._tuned else "INFO",
        )

    def _node_command(self, data: Path, properties: Properties) -> Command:
        # Properties on a NodeManager's command line would not reach every part of it.
        write_configuration(
            data / "yarn-site.xml",
            {
                "yarn.nodemanager.localizer.address": f"127.0.0.1:{free_port()}",
                "yarn.nodemanager.local-dirs": data / "local",
                "yarn.nodemanager.log-dirs": data / "logs",
                # A JVM's address space alone is over the default limit.
                "yarn.nodemanager.vmem-check-enabled": False,
                "yarn.nodemanager.disk-health-checker.max-disk-utilization-per-disk-percentage": 99,
                **read_configuration(self.conf / "yarn-site.xml"),
                **properties,
            },
        )
        return hadoop.java_command(
            f"{_SERVERS}.nodemanager.NodeManager", data, options=_scratch(data), log_level="INFO"
        )


def _scratch(data: Path) -> list[str]:
    """JVM options that keep a daemon's temporary files under `data`."""
    (data / "tmp").mkdir(parents=True, exist_ok=True)
    return [f"-Djava.io.tmpdir={data}/tmp", "-XX:-UsePerfData"]
