"""Plays an application's master with Hadoop's `AMRMClient` and `NMClient`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self, TypeVar

from peers.client import Application, Client
from peers.daemon import wait_until
from peers.jvm import Java

T = TypeVar("T")


def stand_in_command(client: Client) -> str:
    """A managed master that hands its credentials to `Master.managed`, and then only waits.

    It is the same to the cluster, and saves a JVM for each master.
    """
    copy = f"{client.cluster.folder}/$CONTAINER_ID"
    return f"cp $HADOOP_TOKEN_FILE_LOCATION {copy} && mv {copy} {copy}.tokens && exec sleep 900"


@dataclass(frozen=True)
class Container:
    java: Java

    @property
    def id(self) -> str:
        return str(self.java.getId())

    @property
    def node(self) -> str:
        return str(self.java.getNodeId())

    @property
    def host(self) -> str:
        return str(self.java.getNodeId().getHost())

    @property
    def size(self) -> tuple[int, int]:
        """Megabytes and vcores."""
        return self.java.getResource().getMemorySize(), self.java.getResource().getVirtualCores()


class Master:
    """Keeps what the manager has said; each wait calls `allocate` until it has said enough."""

    def __init__(self, application: Application, token: Java) -> None:
        self.application = application
        self.token = token
        self._jvm = application.client.jvm
        self._asks: list[Java] = []
        self._untaken: list[Container] = []
        self.completed: dict[str, Java] = {}
        """Final `ContainerStatus` by container id."""
        self.warned: set[str] = set()
        """Containers that the manager has asked to have back."""
        self.updated: list[Container] = []
        self.update_errors: list[Java] = []
        self.updated_nodes: list[Java] = []
        self.inherited: list[Container] = []
        """Containers of earlier attempts."""

        api = self._jvm.yarn.client.api
        node_tokens = api.NMTokenCache()
        self._jvm.become(application.client.user, token)
        self.manager = api.AMRMClient.createAMRMClient()
        self.nodes = api.NMClient.createNMClient()
        for service in (self.manager, self.nodes):
            service.setNMTokenCache(node_tokens)
            application.client.start(service)
        self.nodes.cleanupRunningContainersOnStop(False)

    @classmethod
    def unmanaged(cls, application: Application) -> Self:
        get_token = application.client.java.getAMRMToken
        token = wait_until(lambda: get_token(application.java_id), "the master's token")
        return cls(application, token)

    @classmethod
    def managed(cls, application: Application, attempt: int = 1) -> Self:
        """Takes over from `stand_in_command`, once that attempt has started."""
        _, cluster, number = application.id.split("_")
        pattern = f"container_*{cluster}_{number}_{attempt:02}_*.tokens"
        folder = application.client.cluster.folder
        files = wait_until(lambda: list(folder.glob(pattern)), f"attempt {attempt} to start")
        return cls(application, _master_token(application.client, files[0]))

    def register(self, host: str = "localhost", port: int = 0, url: str = "") -> Self:
        self.registration = self.manager.registerApplicationMaster(host, port, url)
        self.inherited += map(Container, self.registration.getContainersFromPreviousAttempts())
        return self

    def finish(self, status: str = "SUCCEEDED", message: str = "", url: str = "") -> None:
        final_status = self._jvm.records.FinalApplicationStatus.valueOf(status)
        self.manager.unregisterApplicationMaster(final_status, message, url)

    def ask(
        self,
        count: int = 1,
        memory_mb: int = 1024,
        vcores: int = 1,
        *,
        priority: int = 0,
        request_id: int = 0,
        hosts: Sequence[str] = (),
        racks: Sequence[str] = (),
        relax: bool = True,
        label: str | None = None,
        others: Mapping[str, int] | None = None,
    ) -> None:
        """Adds to what the next `allocate` asks for."""
        jvm = self._jvm
        size = jvm.resource(memory_mb, vcores)
        for name, amount in (others or {}).items():
            size.setResourceValue(name, amount)
        builder = (
            jvm.yarn.client.api.AMRMClient.ContainerRequest.newBuilder()
            .capability(size)
            .priority(jvm.records.Priority.newInstance(priority))
            .allocationRequestId(request_id)
            .nodes(jvm.array(jvm.java.lang.String, hosts))
            .racks(jvm.array(jvm.java.lang.String, racks))
            .relaxLocality(relax)
            .nodeLabelsExpression(label)
        )
        request = builder.build()
        for _ in range(count):
            self.manager.addContainerRequest(request)
            self._asks.append(request)

    def cancel_asks(self) -> None:
        while self._asks:
            self.manager.removeContainerRequest(self._asks.pop())

    def allocate(self, progress: float = 0.0) -> Java:
        response = self.manager.allocate(progress)
        for container in response.getAllocatedContainers():
            self._untaken.append(Container(container))
            self._forget_ask_for(container)
        for status in response.getCompletedContainersStatuses():
            self.completed[str(status.getContainerId())] = status
        self.updated += (Container(u.getContainer()) for u in response.getUpdatedContainers())
        self.update_errors.extend(response.getUpdateErrors())
        self.updated_nodes.extend(response.getUpdatedNodes())
        self.inherited += map(Container, response.getContainersFromPreviousAttempts())
        if (message := response.getPreemptionMessage()) is not None:
            for contract in (message.getContract(), message.getStrictContract()):
                if contract is not None:
                    self.warned |= {str(c.getId()) for c in contract.getContainers()}
        return response

    def _forget_ask_for(self, container: Java) -> None:
        def key(record: Java) -> tuple[int, int]:
            return record.getPriority().getPriority(), record.getAllocationRequestId()

        granted = key(container)
        for index, request in enumerate(self._asks):
            if key(request) == granted:
                self.manager.removeContainerRequest(self._asks.pop(index))
                return

    def wait_until(self, condition: Callable[[], T | None], what: str) -> T:
        def heard() -> T | None:
            self.allocate()
            return condition()

        return wait_until(heard, what)

    def take(self, count: int = 1) -> list[Container]:
        """Waits for `count` grants."""
        self.wait_until(lambda: len(self._untaken) >= count, f"{count} containers")
        taken, self._untaken = self._untaken[:count], self._untaken[count:]
        return taken

    @property
    def untaken(self) -> int:
        """How many grants have arrived beyond those that `take` has returned."""
        return len(self._untaken)

    def start(self, container: Container, command: str = "exec sleep 900", **context: Java) -> None:
        self.nodes.startContainer(container.java, self._jvm.launch_context(command, **context))

    def run(self, count: int = 1, command: str = "exec sleep 900", **ask: Java) -> list[Container]:
        """Asks for containers, waits for them and starts `command` in each."""
        self.ask(count, **ask)
        containers = self.take(count)
        for container in containers:
            self.start(container, command)
        return containers

    def release(self, container: Container) -> None:
        self.manager.releaseAssignedContainer(container.java.getId())

    def resize(self, container: Container, change: str, memory_mb: int, vcores: int = 1) -> None:
        """`change` is INCREASE_RESOURCE or DECREASE_RESOURCE."""
        records = self._jvm.records
        request = records.UpdateContainerRequest.newInstance(
            container.java.getVersion(),
            container.java.getId(),
            records.ContainerUpdateType.valueOf(change),
            self._jvm.resource(memory_mb, vcores),
            None,
        )
        self.manager.requestContainerUpdate(container.java, request)

    def wait_for_end(self, container: Container) -> Java:
        """The container's final `ContainerStatus`."""
        return self.wait_until(lambda: self.completed.get(container.id), f"{container.id} to end")


def _master_token(client: Client, credentials_file: Path) -> Java:
    jvm = client.jvm
    credentials = jvm.hadoop.security.Credentials.readTokenStorageFile(
        jvm.java.io.File(str(credentials_file)), client.configuration
    )
    (token,) = (
        t for t in credentials.getTokenMap().values() if str(t.getKind()) == "YARN_AM_RM_TOKEN"
    )
    return token
