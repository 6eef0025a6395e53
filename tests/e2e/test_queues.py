"""Queues, their limits and changes to them, over the wire."""

import pytest
import requests

from peers import wait_until
from peers.daemon import PATIENCE
from peers.master import Master
from support import (
    DOMINANT,
    assert_gets_no_more,
    assert_says,
    managed,
    queues,
    refused,
    submit_managed,
    unmanaged,
    wait_for_no_processes,
    wait_for_processes,
)

like_yarn = pytest.mark.like_yarn


def share(client, queue):
    return round(100 * client.java.getQueueInfo(queue).getCapacity())


def assert_waits(application, *patterns):
    wait_until(lambda: patterns[0] in application.diagnostics, f"{patterns[0]} to be named")
    assert application.state == "ACCEPTED"
    assert_says(application.diagnostics, *patterns)


class TestEveryWaitHasAReason:
    """The diagnostics name the limit, its figure and what was asked for."""

    def test_master_share(self, up, connect):
        client = connect(up(capacity=queues(default=100) | {"maximum-am-resource-percent": 0.25}))
        first = managed(client, memory_mb=2048).application
        second = submit_managed(client, memory_mb=3072)
        assert_waits(second, "maximum-am-resource-percent", "root.default", "2048 MB", "3072 MB")
        first.kill()
        Master.managed(second).register()
        assert "maximum-am-resource-percent" not in second.diagnostics

    def test_user_limit(self, up, connect):
        cluster = up(capacity=queues(a=25, b=75) | {"root.a.user-limit-factor": 1})
        ann = connect(cluster, "ann")
        unmanaged(ann, queue="a").run(3)
        waiting = submit_managed(ann, queue="a")
        assert_waits(waiting, "user-limit-factor", "ann", "root.a", "2048 MB", "1024 MB")

    def test_full_queue(self, up, connect):
        cluster = up(capacity=queues(a=25, b=75) | {"root.a.maximum-capacity": 50})
        unmanaged(connect(cluster, "ann"), queue="a").run(4)
        waiting = submit_managed(connect(cluster, "bob"), queue="a")
        assert_waits(waiting, "maximum-capacity", "root.a", "4096 MB", "1024 MB")

    def test_no_nodes(self, start_cluster, connect):
        cluster = start_cluster(nodes=0)
        waiting = submit_managed(connect(cluster))
        assert_waits(waiting, "no node", "1024 MB")
        cluster.start_node()
        Master.managed(waiting).register()


@like_yarn
def test_dominant_calculator_counts_vcores(up, connect):
    cluster = up(vcores=4, capacity=queues(default=100) | {"resource-calculator": DOMINANT})
    master = unmanaged(connect(cluster))
    master.ask(3, vcores=2)
    assert [container.size for container in master.take(2)] == [(1024, 2)] * 2
    assert_gets_no_more(master)


def test_gpus_are_counted_and_capped_like_any_resource(start_cluster, connect, jvm, cleanup):
    gpu = "yarn.io/gpu"
    capacity = queues(a=50, b=50) | {"resource-calculator": DOMINANT, "root.a.maximum-capacity": 50}
    cluster = start_cluster(properties={"yarn.resource-types": gpu}, capacity=capacity)
    cluster.start_node(host="127.0.0.2", properties={f"yarn.nodemanager.resource-type.{gpu}": 4})
    client = connect(cluster)
    client.wait_for_nodes(2)
    # The client library keeps one list of resource types for the whole JVM.
    types = jvm.yarn.util.resource.ResourceUtils
    types.reinitializeResources(client.java.getResourceTypeInfo())
    cleanup.callback(types.resetResourceTypes, jvm.yarn.conf.YarnConfiguration())

    master = unmanaged(client, queue="a")
    master.ask(3, others={gpu: 1})
    for container in master.take(2):
        assert container.host == "127.0.0.2"
        assert container.java.getResource().getResourceValue(gpu) == 1
        master.start(container)
    assert_gets_no_more(master)
    master.ask(priority=1, others={gpu: 5})
    with refused("InvalidResourceRequestException", gpu):
        master.allocate()


def test_memory_only_calculator_warns_of_oversubscribed_vcores(up, connect):
    cluster = up(vcores=4, capacity=queues(default=100))
    master = unmanaged(connect(cluster))
    master.ask(3, vcores=2)
    master.take(3)
    wait_until(lambda: "oversubscribed" in cluster.daemon.output(), "the warning")
    assert_says(cluster.daemon.output(), "DominantResourceCalculator")


def test_large_ask_does_not_starve_behind_small_ones(up, connect):
    client = connect(up(memory_mb=4096, capacity=queues(a=50, b=50)))
    small, large = unmanaged(client, queue="a"), unmanaged(client, queue="b")
    running = small.run(4)
    small.ask(20, priority=1)
    large.ask(memory_mb=3072)
    small.allocate()
    large.allocate()
    for container in running[:3]:
        small.release(container)
        small.wait_for_end(container)
    assert large.take()[0].size[0] == 3072


@like_yarn
def test_refresh_under_load_is_all_or_nothing(up, connect, yarn):
    cluster = up(capacity=queues(a=50, b=50) | {"root.a.maximum-capacity": 50})
    client = connect(cluster)
    master = managed(client, queue="a")
    running = master.run(3)
    master.ask(2, priority=1)
    assert_gets_no_more(master)

    cluster.write_capacity(queues(a=70, b=50))
    refusal = yarn(cluster, "rmadmin", "-refreshQueues", status=255)
    assert_says(refusal.stderr, "root", r"120|1\.2")
    assert (share(client, "a"), share(client, "b")) == (50, 50)
    assert_gets_no_more(master)

    cluster.write_capacity(queues(a=70, b=20, c=10))
    yarn(cluster, "rmadmin", "-refreshQueues")
    assert [share(client, name) for name in "abc"] == [70, 20, 10]
    master.take(2)
    unmanaged(client, queue="c").run()
    assert not master.completed
    for container in running:
        wait_for_processes(cluster, container.id)


def test_stopped_queue_drains_before_it_can_go(up, connect, yarn):
    cluster = up(capacity=queues(a=50, b=50))
    client = connect(cluster)
    master = unmanaged(client, queue="b")
    cluster.write_capacity(queues(a=50, b=50) | {"root.b.state": "STOPPED"})
    yarn(cluster, "rmadmin", "-refreshQueues")
    assert str(client.java.getQueueInfo("b").getQueueState()) == "DRAINING"
    with refused("YarnException", "root.b", "(?i)stopped|draining"):
        client.submit(queue="b")
    master.run()

    cluster.write_capacity(queues(a=100))
    assert "root.b" in yarn(cluster, "rmadmin", "-refreshQueues", status=255).stderr
    master.application.kill()
    yarn(cluster, "rmadmin", "-refreshQueues")
    assert [queue.getQueueName() for queue in client.java.getAllQueues()] == ["a"]


def test_mutations_are_all_or_nothing_and_survive_a_crash(start_cluster, connect, yarn):
    store = {"yarn.scheduler.configuration.store.class": "leveldb"}
    cluster = start_cluster(properties=store, capacity=queues(a=100))
    client = connect(cluster)
    master = managed(client, queue="a")

    def split(a, b):
        def change(queue, capacity):
            entries = [{"key": "capacity", "value": str(capacity)}]
            return [{"queue-name": queue, "params": {"entry": entries}}]

        batch = {"update-queue": change("root.a", a), "add-queue": change("root.b", b)}
        return requests.put(
            f"{cluster.url}/ws/v1/cluster/scheduler-conf", json=batch, timeout=PATIENCE
        )

    refusal = split(70, 50)
    assert refusal.status_code == 400
    assert_says(refusal.text, "root", "120")
    assert [queue.getQueueName() for queue in client.java.getAllQueues()] == ["a"]
    assert split(70, 30).status_code == 200
    yarn(cluster, "schedulerconf", "-update", "root.a:capacity=60;root.b:capacity=40")
    yarn(cluster, "schedulerconf", "-global", "yarn.scheduler.capacity.root.b.state=STOPPED")

    cluster.manager.kill()
    cluster.manager.start_again()
    assert (share(client, "a"), share(client, "b")) == (60, 40)
    master.run()
    assert str(client.java.getQueueInfo("b").getQueueState()) == "STOPPED"
    yarn(cluster, "rmadmin", "-refreshQueues", status=255)


@like_yarn
def test_node_labels(start_cluster, connect, yarn, tmp_path):
    labels = {
        "yarn.node-labels.enabled": True,
        "yarn.node-labels.fs-store.root-dir": (tmp_path / "labels").as_uri(),
    }
    capacity = queues(a=50, b=50) | {
        "root.accessible-node-labels.gpu.capacity": 100,
        "root.a.accessible-node-labels": "gpu",
        "root.a.accessible-node-labels.gpu.capacity": 100,
        "root.b.accessible-node-labels": " ",
    }
    cluster = start_cluster(["127.0.0.2", "127.0.0.3"], 2048, properties=labels, capacity=capacity)
    client = connect(cluster)
    yarn(cluster, "rmadmin", "-addToClusterNodeLabels", "gpu(exclusive=true)")
    yarn(cluster, "rmadmin", "-replaceLabelsOnNode", "127.0.0.3=gpu")
    assert "<gpu:exclusivity=true>" in yarn(cluster, "cluster", "--list-node-labels").stdout

    def labelled():
        return {n.getNodeId().getHost(): set(n.getNodeLabels()) for n in client.nodes()}

    assert labelled() == {"127.0.0.2": set(), "127.0.0.3": {"gpu"}}
    plain, special = unmanaged(client, queue="b"), unmanaged(client, queue="a")
    plain.ask(3)
    assert {container.host for container in plain.take(2)} == {"127.0.0.2"}
    assert_gets_no_more(plain)
    assert special.run(label="gpu")[0].host == "127.0.0.3"
    plain.ask(priority=1, label="gpu")
    with refused("InvalidLabelResourceRequestException", "gpu"):
        plain.allocate()

    cluster.manager.kill()
    cluster.manager.start_again()
    client.wait_for_nodes(2)
    assert labelled() == {"127.0.0.2": set(), "127.0.0.3": {"gpu"}}


@like_yarn
def test_moved_application_takes_its_containers_along(up, connect, yarn):
    cluster = up(capacity=queues(a=25, b=75) | {"root.a.maximum-capacity": 25})
    client = connect(cluster)
    master = managed(client, queue="a")
    master.ask(3)
    master.take(1)
    assert_gets_no_more(master)

    yarn(cluster, "application", "-appId", master.application.id, "-changeQueue", "b")
    master.take(2)
    assert master.application.queue in ("b", "root.b")
    used = [client.java.getQueueInfo(q).getQueueStatistics().getAllocatedMemoryMB() for q in "ab"]
    assert used == [0, 4096]
    with refused("YarnException", "nowhere"):
        client.java.moveApplicationAcrossQueues(master.application.java_id, "nowhere")


@like_yarn
def test_priorities_order_the_waiting_applications(up, connect):
    client = connect(up(memory_mb=1024, properties={"yarn.cluster.max-application-priority": 10}))
    blocker = managed(client).application
    low, raised, capped = (submit_managed(client, priority=p) for p in (1, 1, 99))
    client.java.updateApplicationPriority(
        raised.java_id, client.jvm.records.Priority.newInstance(5)
    )
    assert [a.report.getPriority().getPriority() for a in (low, raised, capped)] == [1, 5, 10]

    for ending, following in [(blocker, capped), (capped, raised), (raised, low)]:
        ending.kill()
        Master.managed(following)


@like_yarn
def test_lifetimes(up, connect, yarn):
    limits = {"root.a.maximum-application-lifetime": 2, "root.a.default-application-lifetime": 2}
    monitor = {"yarn.resourcemanager.application-timeouts.monitor.interval-ms": 200}
    cluster = up(properties=monitor, capacity=queues(a=50, b=50) | limits)
    client = connect(cluster)
    capped = submit_managed(client, queue="a", lifetime_s=3600)
    shortened = submit_managed(client, queue="b", lifetime_s=3600)
    capped.wait_for("KILLED")
    assert_says(capped.diagnostics, "lifetime")
    wait_for_no_processes(cluster, capped.id)

    assert shortened.state == "ACCEPTED"
    yarn(cluster, "application", "-appId", shortened.id, "-updateLifetime", "3")
    shortened.wait_for("KILLED")


@like_yarn
def test_acls(up, connect):
    acls = {
        "root.acl_submit_applications": " ",
        "root.acl_administer_queue": " ",
        "root.a.acl_submit_applications": "ann,bob",
        "root.a.acl_administer_queue": "ops",
    }
    enforced = {"yarn.acl.enable": True, "yarn.admin.acl": "chief"}
    cluster = up(properties=enforced, capacity=queues(a=50, b=50) | acls)
    ann, bob, ops = (connect(cluster, user) for user in ("ann", "bob", "ops"))
    with refused("YarnException|AccessControlException", "ann", r"\bb\b"):
        ann.submit(queue="b")
    granted = {
        info.getQueueName(): set(map(str, info.getUserAcls()))
        for info in ann.java.getQueueAclsInfo()
    }
    assert granted["root.a"] == {"SUBMIT_APPLICATIONS"}

    application = ann.submit(queue="a")
    with refused("YarnException|AccessControlException", "bob"):
        bob.application(application.id).kill()
    with refused("YarnException|AccessControlException"):
        ann.java.moveApplicationAcrossQueues(application.java_id, "b")
    ops.application(application.id).kill()
    application.wait_for("KILLED")


@like_yarn
def test_placement_rules_create_queues_from_their_template(up, connect):
    rules = """{"rules": [
        {"type": "application", "matches": "report", "policy": "custom",
         "customPlacement": "root.batch"},
        {"type": "user", "matches": "mallory", "policy": "reject"},
        {"type": "user", "matches": "*", "policy": "user", "parentQueue": "root.users"}]}"""
    capacity = queues(batch="1w", users="3w") | {
        "mapping-rule-format": "json",
        "mapping-rule-json": rules,
        "root.users.auto-queue-creation-v2.enabled": True,
        "root.users.auto-queue-creation-v2.leaf-template.maximum-capacity": 25,
    }
    cluster = up(capacity=capacity)
    client = connect(cluster, "ann.lee")
    assert client.submit(name="report").queue == "root.batch"
    with refused("YarnException", "(?i)reject"):
        connect(cluster, "mallory").submit()

    master = unmanaged(client)
    assert master.application.queue == "root.users.ann_dot_lee"
    master.ask(3)
    master.take(2)
    assert_gets_no_more(master)


def test_created_queue_and_move_survive_a_crash(start_cluster, connect):
    capacity = queues(batch=50, users=50) | {
        "queue-mappings": "u:%user:users.%user",
        "root.users.auto-create-child-queue.enabled": True,
        "root.users.leaf-queue-template.capacity": 50,
    }
    cluster = start_cluster(capacity=capacity)
    client = connect(cluster, "ann")
    staying, moving = managed(client), managed(client)
    client.java.moveApplicationAcrossQueues(moving.application.java_id, "batch")

    cluster.manager.kill()
    cluster.manager.start_again()
    assert (staying.application.queue, moving.application.queue) == ("root.users.ann", "root.batch")
    staying.run()
    moving.run()


@like_yarn
def test_application_counts(up, connect):
    limits = {"root.default.maximum-applications": 2}
    client = connect(up(capacity=queues(default=100) | limits))
    first, _ = client.submit(), client.submit()
    with refused("YarnException", "root.default", r"\b2\b"):
        client.submit()
    first.kill()
    first.wait_for("KILLED")
    client.submit()
