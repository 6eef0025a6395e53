"""Unmodified Spark, with `--deploy-mode cluster`, through the dispatcher."""

import json
import re
import shutil
import sys

import pytest

from drivers import Dispatcher, Driver
from peers import SPARK_3, SPARK_4, Daemon, free_port
from peers.java import QUICK_START
from peers.spark import submission
from spark_jobs import JOBS
from support import assert_says, processes_of, queues, wait_for_no_processes, wait_for_text

SUM_OF_SQUARES = sum(n * n for n in range(1000))
SMALL = {
    "spark.cores.max": 1,
    "spark.ui.enabled": False,
    "spark.pyspark.python": sys.executable,
    **{f"spark.{jvm}.memory": "512m" for jvm in ("driver", "executor")},
    **{f"spark.{jvm}.extraJavaOptions": " ".join(QUICK_START) for jvm in ("driver", "executor")},
}


def spark_submit(spark, cluster, master, *arguments, conf=None, status=0):
    """Returns the command's output."""
    command = [spark.home / "bin/spark-submit", "--master", master, "--deploy-mode", "cluster"]
    for name, value in (SMALL | {"spark.master.rest.enabled": True} | (conf or {})).items():
        command += ["--conf", f"{name}={value}"]
    log = cluster.folder / "spark-submit.log"
    log.unlink(missing_ok=True)
    client = Daemon([*command, *arguments], log, spark.environment(cluster))
    assert client.wait() == status, client.output()
    return client.output()


def driver_in(output, cluster):
    return Driver(Dispatcher(cluster), re.search(r"driver-[\d-]+\d", output)[0])


def gated(folder):
    """The arguments of jobs/gated.py."""
    (folder / "running").mkdir()
    return [str(folder), "1"]


@pytest.mark.parametrize("spark", [SPARK_3, SPARK_4], ids=lambda spark: spark.version)
def test_a_jar_gets_its_executors_in_its_queue(start_cluster, monkeypatch, tmp_path, spark):
    monkeypatch.setenv("SPARK_HOME", str(spark.home))
    port = free_port()
    # YARN's default share for masters has room for the driver and no other.
    capacity = queues(a=50, b=50) | {"maximum-am-resource-percent": 0.1}
    cluster = start_cluster(properties={"heddle.dispatcher.port": port}, capacity=capacity)
    (tmp_path / "text.txt").write_text("Warp weft warp")
    archive = shutil.make_archive(tmp_path / "corpus", "gztar", tmp_path, "text.txt")
    jar = spark.compile_scala(JOBS / "WordCount.scala")
    job = ["--archives", f"{archive}#corpus", "--class", "WordCount", jar, tmp_path / "result"]
    master = f"spark://127.0.0.1:{port}"

    output = spark_submit(spark, cluster, master, *job, conf={"spark.yarn.queue": "b"})
    assert "ERROR" not in output
    driver = driver_in(output, cluster)
    driver.wait_for("FINISHED")
    assert (tmp_path / "result").read_text() == "warp=16 weft=8 on 1"
    assert [(app["queue"], app["finalStatus"]) for app in driver.followers()] == [
        ("root.b", "SUCCEEDED")
    ]

    output = spark_submit(spark, cluster, master, *job, conf={"spark.yarn.queue": "c"}, status=1)
    assert_says(output, "(?i)queue.* c\\b")


def test_spark_3_runs_coarse_grained_and_is_killed_with_its_executors(up, tmp_path):
    cluster = up()
    master = f"mesos://{cluster.address('webapp')}"
    job = [JOBS / "gated.py", *gated(tmp_path)]
    for gate in ("go", "stay"):
        (tmp_path / gate).touch()
    conf = {"spark.mesos.executor.home": SPARK_3.home}
    driver = driver_in(spark_submit(SPARK_3, cluster, master, *job, conf=conf), cluster)
    driver.wait_until((tmp_path / "result").exists, "the result")
    assert int(wait_for_text(tmp_path / "result")) == SUM_OF_SQUARES
    (framework,) = driver.followers()
    assert framework["applicationType"] == "MESOS"
    assert processes_of(cluster, framework["id"], "java")

    spark_submit(SPARK_3, cluster, master, "--kill", driver.id)
    assert driver.state == "KILLED"
    wait_for_no_processes(cluster, driver.application_id)
    wait_for_no_processes(cluster, framework["id"])
    unknown = spark_submit(SPARK_3, cluster, master, "--status", "driver-1-0001", status=1)
    assert_says(unknown, "There is no driver driver-1-0001")


def test_a_supervised_spark_4_driver_starts_afresh_after_its_death(up, tmp_path):
    cluster = up()
    properties = SMALL | {
        "spark.home": SPARK_4.home,
        "spark.master": "mesos://gone.invalid:5050",
        "spark.driver.supervise": True,
    }
    body = submission(str(JOBS / "gated.py"), "", gated(tmp_path), properties)
    driver = Dispatcher(cluster).create(body)
    driver.wait_until(lambda: list((tmp_path / "running").iterdir()), "a task to run")
    processes_of(cluster, driver.application_id, "java")[0].kill()
    wait_for_no_processes(cluster, driver.followers()[0]["id"])

    (tmp_path / "go").touch()
    assert driver.wait_for("FINISHED")["retries"] == 1
    assert int(wait_for_text(tmp_path / "result")) == SUM_OF_SQUARES
    assert [app["state"] for app in driver.followers()] == ["KILLED", "FINISHED"]


@pytest.mark.parametrize("spark", [SPARK_3, SPARK_4], ids=lambda spark: spark.version)
def test_sparks_own_scripts_keep_arguments_intact(up, tmp_path, spark):
    words = ["", " a  b ", f"$(touch {tmp_path}/ran)", "`id`;'\"\\", "*", "--help", "é\n雪", ""]
    properties = SMALL | {"spark.home": spark.home, "spark.app.name": words[2]}
    arguments = [str(tmp_path / "words"), *words]
    body = submission(str(JOBS / "arguments.py"), "", arguments, properties)
    Dispatcher(up()).create(body).wait_for("FINISHED")
    assert json.loads((tmp_path / "words").read_text()) == words
    assert not (tmp_path / "ran").exists()
