"""Shorthands that several test files share."""

import contextlib
import re
import time

import psutil
import pytest
from py4j.protocol import Py4JJavaError

from peers import wait_until
from peers.master import Master, stand_in_command

# Containers' exit statuses.
ABORTED = -100
PREEMPTED = -102
KILLED_BY_MASTER = -105

DOMINANT = "org.apache.hadoop.yarn.util.resource.DominantResourceCalculator"


@contextlib.contextmanager
def refused(exception, *phrases):
    """The body must throw the Java exception of that simple name, and say all of `phrases`."""
    with pytest.raises(Py4JJavaError) as caught:
        yield
    error = caught.value.java_exception
    assert error.getClass().getSimpleName() == exception, str(error)
    assert_says(error.getMessage(), *phrases)


def assert_says(text, *patterns):
    for pattern in patterns:
        assert re.search(pattern, text), f"{pattern!r} is not in: {text}"


def unmanaged(client, **details):
    """The registered master of a new application that needs no container for it."""
    return Master.unmanaged(client.submit(**details)).register()


def submit_managed(client, **details):
    return client.submit(stand_in_command(client), **details)


def managed(client, **details):
    """The registered master of a new application that runs one in a container."""
    return Master.managed(submit_managed(client, **details)).register()


def assert_gets_no_more(master, seconds=1.2):
    """Waits for longer than a node's heartbeat; a slow machine can only make this pass."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        master.allocate()
        time.sleep(0.1)
    assert master.untaken == 0


def processes_of(cluster, application_or_container_id):
    """The processes whose CONTAINER_ID belongs to that application, or is that container's."""
    wanted = application_or_container_id.removeprefix("application")
    found = []
    for process in cluster.processes():
        with contextlib.suppress(psutil.Error):
            if wanted in process.environ().get("CONTAINER_ID", ""):
                found.append(process)
    return found


def wait_for_processes(cluster, application_or_container_id):
    return wait_until(
        lambda: processes_of(cluster, application_or_container_id),
        f"{application_or_container_id} to run",
    )


def wait_for_no_processes(cluster, application_or_container_id):
    wait_until(
        lambda: not processes_of(cluster, application_or_container_id),
        f"the processes of {application_or_container_id} to end",
    )


def kill_program(cluster, container_id, name):
    """Sends SIGKILL to that program in that container, once it runs."""

    def running():
        with contextlib.suppress(psutil.NoSuchProcess):
            return [p for p in processes_of(cluster, container_id) if p.name() == name]

    wait_until(running, f"{name} to run in {container_id}")[0].kill()


def wait_for_text(path):
    """What a container writes to `path`, once it has ended the line."""

    def complete():
        return (text := path.read_text() if path.exists() else "").endswith("\n") and text

    return wait_until(complete, f"{path.name} to be written")
