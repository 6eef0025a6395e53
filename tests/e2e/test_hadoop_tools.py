"""Hadoop's own commands and its sample application."""

import subprocess

import pytest

from peers import hadoop, write_configuration
from peers.daemon import PATIENCE
from peers.java import QUICK_START
from support import assert_says, managed

pytestmark = pytest.mark.like_yarn


def test_distributed_shell(up, connect, tmp_path):
    cluster = up(nodes=2, memory_mb=2048)
    classpath = {"yarn.application.classpath": f"{cluster.conf},{hadoop.jars()}/*"}
    write_configuration(tmp_path / "client/core-site.xml", classpath)
    launcher = hadoop.java_command(
        "org.apache.hadoop.yarn.applications.distributedshell.Client",
        cluster.conf,
        tmp_path / "client",
        options=[*QUICK_START, f"-Duser.home={tmp_path}"],
    )
    (jar,) = hadoop.jars().glob("*distributedshell*.jar")
    script = tmp_path / "greet.sh"
    script.write_text(f"echo $GREETING $1 >{tmp_path}/$CONTAINER_ID.out\n")
    arguments = {
        "jar": jar,
        "localize_files": script,
        "shell_command": "sh greet.sh",
        "shell_args": "loom",
        "shell_env": "GREETING=hello",
        "num_containers": 5,
        "master_memory": 512,
    }
    result = subprocess.run(
        [*launcher, *(part for k, v in arguments.items() for part in (f"-{k}", str(v)))],
        cwd=cluster.folder,
        capture_output=True,
        text=True,
        timeout=PATIENCE,
    )
    assert result.returncode == 0, result.stderr
    assert [path.read_text() for path in tmp_path.glob("*.out")] == ["hello loom\n"] * 5
    (report,) = connect(cluster).java.getApplications()
    assert str(report.getFinalApplicationStatus()) == "SUCCEEDED"


def test_yarn_command(up, connect, yarn):
    queues = {"root.queues": "a,b", "root.a.capacity": 25, "root.b.capacity": 75}
    cluster = up(capacity=queues)
    master = managed(connect(cluster), name="tapestry", kind="WEAVE", queue="a")
    application = master.application
    (worker,) = master.run()
    attempt = str(application.report.getCurrentApplicationAttemptId())

    def prints(command, *patterns):
        assert_says(yarn(cluster, *command.split()).stdout, *patterns)

    prints("application -list", rf"{application.id}\s+tapestry\s+WEAVE\s+\S+\s+root.a\s+RUNNING")
    prints(f"application -status {application.id}", "State : RUNNING", "Final-State : UNDEFINED")
    prints(f"applicationattempt -list {application.id}", rf"{attempt}\s+RUNNING\s+container_")
    prints(f"applicationattempt -status {attempt}", "State : RUNNING")
    prints(f"container -list {attempt}", "Total number of containers :2", worker.id)
    prints(f"container -status {worker.id}", "State : RUNNING", f"Host : {worker.node}")
    prints("node -list -showDetails", rf"{worker.node}\s+RUNNING\s+\S+\s+2", "memory:2048")
    prints(f"node -status {worker.node}", "Memory-Used : 2048MB", "Memory-Capacity : 8192MB")
    prints("queue -status a", "State : RUNNING", "Capacity : 25.0", "Current Capacity : 100.0")
    prints("queue -list all", r"root.b.*75\.0")
    prints(f"application -kill {application.id}", f"Killing application {application.id}")
    assert application.state == "KILLED"
    missing = yarn(cluster, "application", "-status", "application_1_0001", status=255)
    assert "doesn't exist" in missing.stdout
