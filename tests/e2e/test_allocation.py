"""What masters ask for and get, through Hadoop's `AMRMClient` and the protocol beneath it."""

import os

import pytest

from peers import wait_until
from peers.master import Master
from support import (
    ABORTED,
    assert_gets_no_more,
    refused,
    unmanaged,
    wait_for_no_processes,
    wait_for_processes,
)

like_yarn = pytest.mark.like_yarn

RACKS = {"127.0.0.2": "/east", "127.0.0.3": "/east", "127.0.0.4": "/west"}


@like_yarn
def test_grants_echo_their_asks_and_are_rounded_up(client):
    master = unmanaged(client)
    master.ask(2, memory_mb=100, priority=3, request_id=11)
    master.ask(1, memory_mb=1500, priority=3, request_id=12)
    master.ask(1, memory_mb=3072, priority=5)
    granted = sorted(
        (c.java.getPriority().getPriority(), c.java.getAllocationRequestId(), c.size[0])
        for c in master.take(4)
    )
    assert granted == [(3, 11, 1024), (3, 11, 1024), (3, 12, 2048), (5, 0, 3072)]
    assert_gets_no_more(master)


def test_heddle_up_has_the_machines_cores_unless_told_otherwise(up, connect):
    def vcores(properties):
        (node,) = connect(up(vcores=None, properties=properties)).nodes()
        return node.getCapability().getVirtualCores()

    assert 1 <= vcores({}) <= len(os.sched_getaffinity(0))
    assert vcores({"yarn.nodemanager.resource.cpu-vcores": 3}) == 3


@like_yarn
def test_the_lower_priority_number_is_served_first(client):
    master = unmanaged(client)
    master.ask(memory_mb=6144, priority=9)
    master.ask(memory_mb=6144, priority=1)
    (first,) = master.take()
    assert first.java.getPriority().getPriority() == 1


@like_yarn
def test_released_room_goes_to_the_waiting_ask(client):
    master = unmanaged(client)
    (first,) = master.run(memory_mb=6144)
    wait_for_processes(client.cluster, first.id)
    master.ask(memory_mb=4096, priority=1)
    assert_gets_no_more(master)
    assert master.allocate().getAvailableResources().getMemorySize() == 2048

    master.release(first)
    assert master.wait_for_end(first).getExitStatus() == ABORTED
    assert master.take()[0].size[0] == 4096
    wait_for_no_processes(client.cluster, first.id)


@like_yarn
def test_cancelled_ask_gets_nothing(client):
    master = unmanaged(client)
    (everything,) = master.run(memory_mb=8192)
    master.ask(priority=1)
    master.allocate()
    master.cancel_asks()
    master.allocate()
    master.release(everything)
    master.wait_for_end(everything)
    assert_gets_no_more(master)


@like_yarn
def test_ask_that_no_node_could_hold_is_refused(client):
    master = unmanaged(client)
    master.ask(memory_mb=16384)
    with refused("InvalidResourceRequestException", "16384", "8192"):
        master.allocate()


@like_yarn
def test_unused_grant_expires(up, connect):
    expiry = {"yarn.resourcemanager.rm.container-allocation.expiry-interval-ms": 1000}
    master = unmanaged(connect(up(properties=expiry)))
    master.ask()
    (container,) = master.take()
    assert master.wait_for_end(container).getExitStatus() == ABORTED
    with refused("YarnException", "expired"):
        master.start(container)


@like_yarn
def test_order_of_a_masters_calls(client):
    jvm = client.jvm
    master = Master.unmanaged(client.submit())
    protocol = jvm.yarn.client.ClientRMProxy.createRMProxy(
        client.configuration, jvm.yarn.api.ApplicationMasterProtocol._java_lang_class
    )

    def allocate(response_id, count=None):
        priority, size = jvm.records.Priority.newInstance(0), jvm.resource(1024)
        asks = (
            [jvm.records.ResourceRequest.newInstance(priority, "*", size, count)] if count else []
        )
        request = jvm.requests.AllocateRequest.newInstance(response_id, 0.0, asks, [], None)
        response = protocol.allocate(request)
        return response.getResponseId(), [str(c.getId()) for c in response.getAllocatedContainers()]

    with refused("ApplicationMasterNotRegisteredException"):
        allocate(0)
    master.register()
    with refused("InvalidApplicationMasterRequestException", "already registered"):
        master.register()

    replies = [allocate(0, count=1)]
    while not replies[-1][1]:
        replies.append(allocate(len(replies)))
    assert [response_id for response_id, _ in replies] == list(range(1, len(replies) + 1))
    assert allocate(len(replies) - 1, count=1) == replies[-1], "a repeat gets the same reply"
    with refused("InvalidApplicationMasterRequestException"):
        allocate(len(replies) + 5)
    assert len(master.application.containers) == 1


@like_yarn
def test_lost_node_is_reported_with_its_containers(start_cluster, connect):
    liveness = {
        "yarn.nm.liveness-monitor.expiry-interval-ms": 5000,
        "yarn.resourcemanager.nodemanagers.heartbeat-interval-ms": 100,
    }
    cluster = start_cluster(["127.0.0.2", "127.0.0.3"], properties=liveness)
    client = connect(cluster)
    master = unmanaged(client)
    (container,) = master.run(hosts=["127.0.0.2"], relax=False)

    cluster.nodes[0].kill()
    assert master.wait_for_end(container).getExitStatus() == ABORTED
    master.wait_until(
        lambda: (
            (container.node, "LOST")
            in [(str(node.getNodeId()), str(node.getNodeState())) for node in master.updated_nodes]
        ),
        "news of the node",
    )
    assert master.allocate().getNumClusterNodes() == 1
    assert [str(node.getNodeId()) for node in client.nodes("LOST")] == [container.node]


def topology_table(folder):
    table = folder / "racks"
    table.write_text("".join(f"{host} {rack}\n" for host, rack in RACKS.items()))
    return {
        "net.topology.node.switch.mapping.impl": "org.apache.hadoop.net.TableMapping",
        "net.topology.table.file.name": table,
    }


def topology_script(folder):
    script = folder / "racks.sh"
    cases = "".join(f"{host}) echo {rack};; " for host, rack in RACKS.items())
    script.write_text(f"#!/bin/sh\nfor h; do case $h in {cases}*) echo /default-rack; esac; done\n")
    script.chmod(0o755)
    return {"net.topology.script.file.name": script}


@pytest.mark.parametrize("topology", [topology_table, topology_script])
def test_locality(start_cluster, connect, tmp_path, topology):
    """Not like YARN, whose CapacityScheduler never serves an ask for strictly one rack."""
    client = connect(start_cluster(RACKS, memory_mb=2048, properties=topology(tmp_path)))
    assert {n.getNodeId().getHost(): n.getRackName() for n in client.nodes()} == RACKS
    master = unmanaged(client)

    def hosts(count, **ask):
        master.ask(count, **ask)
        return [container.host for container in master.take(count)]

    assert hosts(1, priority=1, racks=["/west"], relax=False) == ["127.0.0.4"]
    assert hosts(2, priority=2, hosts=["127.0.0.3"], relax=False) == ["127.0.0.3"] * 2
    # That host is full now: a relaxed ask moves to its rack, and only then to another.
    assert hosts(2, priority=3, hosts=["127.0.0.3"]) == ["127.0.0.2"] * 2
    master.ask(priority=9, racks=["/east"], relax=False)
    assert_gets_no_more(master)
    assert hosts(1, priority=4, hosts=["127.0.0.3"]) == ["127.0.0.4"]


@like_yarn
def test_blacklisted_host_is_avoided_until_it_is_cleared(start_cluster, connect):
    master = unmanaged(connect(start_cluster(["127.0.0.2", "127.0.0.3"], memory_mb=2048)))
    master.manager.updateBlacklist(["127.0.0.2"], [])
    master.ask(3)
    assert {container.host for container in master.take(2)} == {"127.0.0.3"}
    assert_gets_no_more(master)
    master.manager.updateBlacklist([], ["127.0.0.2"])
    assert master.take()[0].host == "127.0.0.2"


@like_yarn
def test_running_container_grows_and_shrinks(client):
    master = unmanaged(client)
    (container,) = master.run()
    (process,) = wait_for_processes(client.cluster, container.id, "sleep")

    def resize(container, change, memory_mb):
        master.resize(container, change, memory_mb)
        resized = master.wait_until(lambda: master.updated, "the new size").pop()
        assert (resized.id, resized.size[0]) == (container.id, memory_mb)
        assert resized.java.getVersion() == container.java.getVersion() + 1
        if change == "INCREASE_RESOURCE":
            master.nodes.updateContainerResource(resized.java)

        def sizes():
            status = master.nodes.getContainerStatus(resized.java.getId(), resized.java.getNodeId())
            return status.getCapability().getMemorySize(), client.nodes()[
                0
            ].getUsed().getMemorySize()

        wait_until(lambda: sizes() == (memory_mb, memory_mb), "node and manager to agree")
        return resized

    grown = resize(container, "INCREASE_RESOURCE", 4096)
    resize(grown, "DECREASE_RESOURCE", 2048)
    master.resize(grown, "INCREASE_RESOURCE", 6144)
    (error,) = master.wait_until(lambda: master.update_errors, "a stale version to be refused")
    assert error.getReason() == "INCORRECT_CONTAINER_VERSION_ERROR"
    assert process.is_running()
    assert not master.completed
