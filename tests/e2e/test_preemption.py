"""A queue gets its guarantee back, at the least cost to those that borrowed it."""

from peers import SPARK_3, SPARK_4
from spark_jobs import GatedJob
from support import (
    PREEMPTED,
    assert_gets_no_more,
    managed,
    preemption,
    queues,
    unmanaged,
    wait_for_no_processes,
)


def test_spark_application_gets_its_guarantee_back_from_another(up, connect):
    cluster = up(2, 2048, properties=preemption(500), capacity=queues(a=50, b=50))
    client = connect(cluster)
    borrower = GatedJob(
        SPARK_3, cluster, "borrower", 3, {"spark.yarn.queue": "a", "spark.executor.instances": 3}
    )
    borrower.wait_for_executors(3)
    assert sum(node.getUsed().getMemorySize() for node in client.nodes()) == 4096

    owner = GatedJob(SPARK_4, cluster, "owner", conf={"spark.yarn.queue": "b"}, mode="cluster")
    owner.wait_for_executors(1)
    applications = [client.application(job.application_id()) for job in (borrower, owner)]
    assert [len(application.containers) for application in applications] == [2, 2]

    owner.assert_finishes_right()
    borrower.assert_finishes_right()
    assert "was preempted" in borrower.output()
    for application in applications:
        application.wait_for("FINISHED")
        assert (application.final_status, len(application.attempts)) == ("SUCCEEDED", 1)


def test_only_victims_that_make_room_are_taken(up, connect):
    cluster = up(4, 8192, properties=preemption(300), capacity=queues(a=50, b=50))
    client = connect(cluster)
    borrower, owner = unmanaged(client, queue="a"), unmanaged(client, queue="b")
    running = {container.id: container for container in borrower.run(32)}

    owner.ask(priority=1, hosts=["127.0.0.9"], relax=False)
    assert_gets_no_more(owner)
    borrower.allocate()
    assert (borrower.warned, borrower.completed) == (set(), {}), "that ask fits nowhere"

    owner.cancel_asks()
    (container,) = owner.run(memory_mb=4096)
    assert_gets_no_more(borrower)
    assert [running[victim].node for victim in borrower.completed] == [container.node] * 4
    for victim, status in borrower.completed.items():
        assert status.getExitStatus() == PREEMPTED
        wait_for_no_processes(cluster, victim)


def test_warned_master_can_choose_what_to_give_back(up, connect):
    cluster = up(1, 4096, properties=preemption(600_000), capacity=queues(a=50, b=50))
    client = connect(cluster)
    borrower, owner = managed(client, queue="a"), unmanaged(client, queue="b")
    workers = borrower.run(3)
    owner.ask()
    owner.allocate()

    (victim,) = borrower.wait_until(lambda: borrower.warned, "a warning")
    assert victim in {worker.id for worker in workers}, "masters go last"
    other = next(worker for worker in workers if worker.id != victim)
    borrower.release(other)
    borrower.allocate()
    owner.take()
    borrower.wait_until(lambda: borrower.allocate().getPreemptionMessage() is None, "the all-clear")
    assert_gets_no_more(borrower)
    assert set(borrower.completed) == {other.id}


def test_queue_can_be_exempt(up, connect):
    capacity = queues(a=50, b=50) | {"root.a.disable_preemption": True}
    client = connect(up(properties=preemption(0), capacity=capacity))
    borrower, owner = unmanaged(client, queue="a"), unmanaged(client, queue="b")
    borrower.run(8)
    owner.ask()
    assert_gets_no_more(owner)


def test_higher_priority_preempts_within_a_queue(up, connect):
    properties = preemption(100, **{"intra-queue-preemption.enabled": True})
    properties["yarn.cluster.max-application-priority"] = 10
    client = connect(up(properties=properties, capacity=queues(default=100)))
    low, high = unmanaged(client, priority=1), unmanaged(client, priority=9)
    low.run(8)
    high.run(2)
    assert_gets_no_more(low)
    assert [status.getExitStatus() for status in low.completed.values()] == [PREEMPTED] * 2
