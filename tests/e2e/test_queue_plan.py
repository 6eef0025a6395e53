"""`heddle queues plan`, which needs no cluster, and the command line around it."""

import json

import pytest

from peers import write_configuration

PREFIX = "yarn.scheduler.capacity."
CLUSTER = "memory-mb=1000,vcores=10"
TWO_QUEUES = {"root.queues": "a,b", "root.a.capacity": 70, "root.b.capacity": 30}


def size(memory_mb, vcores):
    return {"memory-mb": memory_mb, "vcores": vcores}


@pytest.fixture
def save(tmp_path):
    def write(queues, name="queues.xml"):
        write_configuration(tmp_path / name, {PREFIX + key: value for key, value in queues.items()})
        return tmp_path / name

    return write


@pytest.fixture
def plan(heddle):
    def run(file, *options, cluster=(CLUSTER,), status=0):
        return heddle("queues", "plan", file, "--cluster", *cluster, *options, status=status)

    return run


def test_json_is_keyed_by_queue_then_partition(save, plan):
    file = save(TWO_QUEUES | {"root.b.accessible-node-labels.gpu.capacity": 100})
    gpus = "gpu:memory-mb=2Gi,vcores=4,yarn.io/gpu=2"
    sizes = json.loads(plan(file, "--json", "--cluster", gpus).stdout)
    assert list(sizes) == ["root", "root.a", "root.b"]
    assert sizes["root.a"][""]["min"] == size(700, 7) | {"yarn.io/gpu": 0}
    assert sizes["root.b"]["gpu"]["max"] == size(2048, 4) | {"yarn.io/gpu": 2}
    assert sizes["root.a"]["gpu"]["max"] == size(0, 0) | {"yarn.io/gpu": 0}


def test_the_tree_goes_to_stdout_and_warnings_to_stderr(save, plan):
    result = plan(save(TWO_QUEUES | {"root.b.maximum-capcity": 50}))
    assert "  a      70.0%   700 MB, 7 vcores     1000 MB, 10 vcores\n" in result.stdout
    assert "Did you mean maximum-capacity?" in result.stderr


def test_a_refusal_lists_every_fault(save, plan):
    result = plan(save(TWO_QUEUES | {"root.b.capacity": 50, "root.a.state": "PAUSED"}), status=2)
    assert result.stdout == ""
    assert "children of root add up to 120 percent" in result.stderr
    assert 'root.a.state = "PAUSED"' in result.stderr


def test_a_file_without_queues_is_refused(save, plan):
    assert "root.queues lists no queue" in plan(save({}), status=2).stderr


def test_diff_shows_only_what_changes(save, plan):
    old = save(TWO_QUEUES, "old.xml")
    new = save({"root.queues": "a,c", "root.a.capacity": 70, "root.c.capacity": 30})
    moved = {"min": size(300, 3), "max": size(1000, 10)}
    assert json.loads(plan(new, "--diff", old, "--json").stdout) == {
        "root.b": {"": {"before": moved, "after": None}},
        "root.c": {"": {"before": None, "after": moved}},
    }
    assert "(removed)" in plan(new, "--diff", old).stdout
    assert plan(old, "--diff", old).stdout == "No queue changes its size.\n"


def test_diff_mode_previews_the_other_calculation(save, plan):
    file = save({"root.queues": "a,b", "root.a.capacity": "2w", "root.b.capacity": "1w"})
    change = json.loads(plan(file, "--diff-mode", "--json").stdout)["root.a"][""]
    assert (change["before"]["min"], change["after"]["min"]) == (size(666, 6), size(667, 7))


def test_the_site_files_apply_but_not_their_queues(save, plan, tmp_path):
    file = save(TWO_QUEUES | {"root.a.maximum-allocation-mb": 9000})
    assert "maximum allocation of 8192 MB" in plan(file, status=2).stderr
    save({"root.a.state": "PAUSED"}, "capacity-scheduler.xml")
    write_configuration(tmp_path / "yarn-site.xml", {"yarn.scheduler.maximum-allocation-mb": 9000})
    plan(file, "--conf", tmp_path)
    plan(file, "-Dyarn.scheduler.maximum-allocation-mb=9000", "-D", "other=1")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_gives_the_same_sizes(save, plan, encoding):
    file = save(TWO_QUEUES)
    clean = plan(file).stdout
    file.write_text(file.read_text(), encoding=encoding, newline="\r\n")
    assert plan(file).stdout == clean


@pytest.mark.parametrize(
    ("specs", "cause"),
    [
        (["memory-mb=1"], "lacks vcores"),
        (["memory-mb=1GB,vcores=1"], "unknown unit"),
        (["memory-mb=1,vcores=-1"], "not a whole number"),
        ([CLUSTER, CLUSTER], "repeats a partition"),
    ],
)
def test_a_bad_cluster_is_refused(save, plan, specs, cause):
    assert cause in plan(save(TWO_QUEUES), cluster=specs, status=2).stderr


def test_usage_errors_exit_with_2(heddle, plan):
    assert "Did you mean queues?" in heddle("queus", status=2).stderr
    assert "FILE is required" in heddle("queues", "plan", status=2).stderr
    assert "No such file" in plan("missing.xml", status=2).stderr
    assert heddle("--version").stdout.startswith("heddle ")
