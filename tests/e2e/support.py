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
    assert error.getClass().getSimpleName() in exception.split("|"), str(error)
    assert_says(error.getMessage(), *phrases)


def assert_says(text, *patterns):
    for pattern in patterns:
        assert re.search(pattern, text), f"{pattern!r} is not in: {text}"


def queues(**capacities):
    """Queues under root, in which one user and any number of masters may fill the cluster."""
    return {
        "root.queues": ",".join(capacities),
        "maximum-am-resource-percent": 1,
        **{f"root.{name}.capacity": capacity for name, capacity in capacities.items()},
        **{f"root.{name}.user-limit-factor": 100 for name in capacities},
    }


def preemption(grace_ms, **settings):
    settings |= {
        "monitoring_interval": 100,
        "max_wait_before_kill": grace_ms,
        "total_preemption_per_round": 1,
    }
    prefix = "yarn.resourcemanager.monitor.capacity.preemption."
    return {
        "yarn.resourcemanager.scheduler.monitor.enable": True,
        **{prefix + name: value for name, value in settings.items()},
    }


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


def processes_of(cluster, owner, program=None):
    """The processes of the application or container whose id is `owner`."""
    part_of_id = owner.removeprefix("application")
    found = []
    for process in cluster.processes():
        with contextlib.suppress(psutil.Error):
            container_id = process.environ().get("CONTAINER_ID", "")
            if part_of_id in container_id and program in (None, process.name()):
                found.append(process)
    return found


def wait_for_processes(cluster, owner, program=None):
    return wait_until(lambda: processes_of(cluster, owner, program), f"{owner} to run")


def wait_for_no_processes(cluster, owner):
    wait_until(lambda: not processes_of(cluster, owner), f"the processes of {owner} to end")


def kill_program(cluster, container_id, program):
    wait_for_processes(cluster, container_id, program)[0].kill()


def wait_for_text(path):
    """What a container writes to `path`, once it has ended the line."""

    def complete():
        return (text := path.read_text() if path.exists() else "").endswith("\n") and text

    return wait_until(complete, f"{path.name} to be written")
