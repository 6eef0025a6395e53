"""Submits and watches applications with Hadoop's `YarnClient`."""

import getpass
from collections.abc import Iterable, Mapping

from peers.cluster import Cluster
from peers.configuration import Properties
from peers.daemon import wait_until
from peers.jvm import Java, Jvm

ENDED = ("FINISHED", "FAILED", "KILLED")

_PROMPT_RETRIES = {
    "ipc.client.connect.retry.interval": 50,
    "yarn.client.application-client-protocol.poll-interval-ms": 10,
    "yarn.client.nodemanager-connect.retry-interval-ms": 50,
    "yarn.client.nodemanager-connect.max-wait-ms": 20_000,
    "yarn.resourcemanager.connect.retry-interval.ms": 50,
    "yarn.resourcemanager.connect.max-wait.ms": 2_000,
}


class Client:
    """`java` is the `YarnClient` itself, for every call that has no shorthand here."""

    def __init__(
        self,
        jvm: Jvm,
        cluster: Cluster,
        user: str | None = None,
        properties: Properties | None = None,
    ) -> None:
        self.jvm = jvm
        self.cluster = cluster
        self.user = user or getpass.getuser()
        self.configuration = jvm.configuration(
            cluster.conf, {**_PROMPT_RETRIES, **(properties or {})}
        )
        self._services: list[Java] = []
        jvm.become(self.user)
        self.java = self.start(jvm.yarn.client.api.YarnClient.createYarnClient())

    def start(self, service: Java) -> Java:
        """Starts one of Hadoop's clients, which will stop with this one."""
        service.init(self.configuration)
        service.start()
        self._services.append(service)
        return service

    def close(self) -> None:
        for service in self._services:
            service.stop()

    def nodes(self, state: str = "RUNNING") -> list[Java]:
        states = self.jvm.array(
            self.jvm.records.NodeState, [self.jvm.records.NodeState.valueOf(state)]
        )
        return list(self.java.getNodeReports(states))

    def wait_for_nodes(self, count: int) -> None:
        wait_until(lambda: len(self.nodes()) == count, f"{count} running nodes", interval=0.01)

    def application(self, application_id: str) -> "Application":
        return Application(self, self.jvm.records.ApplicationId.fromString(application_id))

    def describe(
        self,
        command: str | None = None,
        *,
        queue: str = "default",
        name: str = "test",
        kind: str = "YARN",
        memory_mb: int = 1024,
        vcores: int = 1,
        priority: int | None = None,
        tags: Iterable[str] = (),
        attempts: int = 1,
        keep_containers: bool = False,
        lifetime_s: int | None = None,
        label: str | None = None,
        files: Mapping[str, Java] | None = None,
        environment: Mapping[str, str] | None = None,
    ) -> Java:
        """A new application's submission context. Without `command` its master is unmanaged."""
        context = self.java.createApplication().getApplicationSubmissionContext()
        context.setApplicationName(name)
        context.setApplicationType(kind)
        context.setApplicationTags(set(tags))
        context.setQueue(queue)
        context.setUnmanagedAM(command is None)
        context.setAMContainerSpec(self.jvm.launch_context(command or "", files, environment))
        context.setResource(self.jvm.resource(memory_mb, vcores))
        context.setMaxAppAttempts(attempts)
        context.setKeepContainersAcrossApplicationAttempts(keep_containers)
        context.setNodeLabelExpression(label)
        if priority is not None:
            context.setPriority(self.jvm.records.Priority.newInstance(priority))
        if lifetime_s is not None:
            context.setApplicationTimeouts(self.jvm.lifetime(lifetime_s))
        return context

    def submit_context(self, context: Java) -> "Application":
        return Application(self, self.java.submitApplication(context))

    def submit(self, command: str | None = None, **details: Java) -> "Application":
        """Takes the arguments of `describe`."""
        return self.submit_context(self.describe(command, **details))


class Application:
    """Each property asks the manager anew."""

    def __init__(self, client: Client, java_id: Java) -> None:
        self.client = client
        self.java_id = java_id
        self.id = str(java_id)

    @property
    def report(self) -> Java:
        return self.client.java.getApplicationReport(self.java_id)

    @property
    def state(self) -> str:
        return str(self.report.getYarnApplicationState())

    @property
    def final_status(self) -> str:
        return str(self.report.getFinalApplicationStatus())

    @property
    def diagnostics(self) -> str:
        return str(self.report.getDiagnostics())

    @property
    def queue(self) -> str:
        return str(self.report.getQueue())

    @property
    def attempts(self) -> list[Java]:
        return sorted(
            self.client.java.getApplicationAttempts(self.java_id),
            key=lambda attempt: attempt.getApplicationAttemptId().getAttemptId(),
        )

    @property
    def containers(self) -> list[Java]:
        """Reports of the current attempt's live containers."""
        return list(self.client.java.getContainers(self.report.getCurrentApplicationAttemptId()))

    def wait_for(self, *states: str) -> str:
        """Waits for one of `states`, and fails at once if the application ends otherwise."""

        def reached() -> str | None:
            state = self.state
            if state in ENDED and state not in states:
                raise RuntimeError(f"{self.id} is {state}, not {states}: {self.diagnostics}")
            return state if state in states else None

        return wait_until(reached, f"{self.id} to be {' or '.join(states)}")

    def kill(self) -> None:
        self.client.java.killApplication(self.java_id)
