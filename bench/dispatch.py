"""Acknowledged submissions a second: Spark's standalone master, with recovery on, beside Heddle.

One client drives both, over connections that each wait for an answer before they send again. No
worker or node is up, so every driver stays queued. Between rounds, and off the clock, each
acknowledged driver is killed: that proves that it was there, and keeps Spark's queue short, which
it walks at every submission. Heddle syncs its store before it answers; Spark does not.
"""

import json
import re
import select
import socket
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import mean, median

import psutil
import requests

from peers import SPARK_4, Daemon, HeddleCluster, free_port
from peers.daemon import PATIENCE, accepts_connections, split_address
from peers.java import java_home
from peers.spark import submission
from report import choose_effort, figure, machine, publish, spread, table

CLIENTS = 50
PROPERTIES = {
    "spark.app.name": "nightly report",
    "spark.driver.supervise": True,
    "spark.driver.memory": "1g",
    "spark.executor.memory": "4g",
    "spark.jars": "file:/jobs/report.jar",
    "spark.submit.deployMode": "cluster",
}
BODY = json.dumps(submission("file:/jobs/report.jar", "Report", ["--day", "today"], PROPERTIES))
# As shipped, Spark logs a line for every waiting driver at every submission.
ONLY_ERRORS = """
rootLogger.level = error
rootLogger.appenderRef.console.ref = console
appender.console.type = Console
appender.console.name = console
"""


@dataclass(frozen=True)
class Effort:
    submissions: int
    warm_ups: int
    rounds: int
    recovery_modes: tuple[str, ...]
    rounds_as_shipped: int = 0


FULL = Effort(
    1000, warm_ups=40, rounds=25, recovery_modes=("FILESYSTEM", "ROCKSDB"), rounds_as_shipped=9
)
QUICK = Effort(1000, warm_ups=15, rounds=9, recovery_modes=("FILESYSTEM", "ROCKSDB"))
SMOKE = Effort(100, warm_ups=0, rounds=1, recovery_modes=("FILESYSTEM",))


@dataclass(frozen=True)
class Sample:
    per_second: float
    cpu_seconds: float


def post(address: str, path: str, body: str = "") -> bytes:
    head = f"POST /v1/submissions/{path} HTTP/1.1\r\nHost: {address}\r\n"
    head += f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n"
    return f"{head}\r\n{body}".encode()


def exchange(address: str, messages: Sequence[bytes]) -> tuple[list[bytes], float]:
    """The answers, and the seconds that they took. Both servers send one flat object, unchunked."""
    with ExitStack() as stack:
        ready = stack.enter_context(select.epoll())
        clients = {}
        for _ in range(min(CLIENTS, len(messages))):
            client = stack.enter_context(socket.create_connection(split_address(address)))
            ready.register(client, select.EPOLLIN)
            clients[client.fileno()] = client
        unsent = iter(messages)
        partial: dict[int, bytes] = {}
        answers: list[bytes] = []
        started = time.perf_counter()
        for client in clients.values():
            client.sendall(next(unsent))
        while len(answers) < len(messages):
            if not (events := ready.poll(PATIENCE)):
                raise TimeoutError(f"{address} does not answer")
            for number, _ in events:
                if not (received := clients[number].recv(4096)):
                    raise ConnectionError(f"{address} closed a connection")
                answer = partial.pop(number, b"") + received
                if not answer.endswith((b"}", b"}\n")):
                    partial[number] = answer
                    continue
                answers.append(answer)
                if request := next(unsent, None):
                    clients[number].sendall(request)
        seconds = time.perf_counter() - started
    if failure := next((each for each in answers if b'"success" : true' not in each), None):
        raise RuntimeError(f"a request failed:\n{failure.decode()}")
    return answers, seconds


def one_round(server: Daemon, address: str, count: int) -> Sample:
    process = psutil.Process(server.pid)
    cpu_before = sum(process.cpu_times()[:2])
    answers, seconds = exchange(address, [post(address, "create", BODY)] * count)
    cpu_seconds = sum(process.cpu_times()[:2]) - cpu_before
    drivers = set(re.findall(r'"submissionId" : "(.*?)"', b"".join(answers).decode()))
    if len(drivers) != count:
        raise RuntimeError(f"{count} submissions made {len(drivers)} drivers")
    exchange(address, [post(address, f"kill/{driver}") for driver in sorted(drivers)])
    return Sample(count / seconds, cpu_seconds)


@contextmanager
def heddle(folder: Path) -> Iterator[tuple[Daemon, str]]:
    properties = {"heddle.dispatcher.spark-home": SPARK_4.home, "heddle.log-level": "warn"}
    with HeddleCluster(folder, properties) as cluster:
        yield cluster.start_manager(), cluster.address("webapp")


@contextmanager
def spark_master(folder: Path, recovery_mode: str, quiet: bool) -> Iterator[tuple[Daemon, str]]:
    (folder / "recovery").mkdir(parents=True)
    if quiet:
        (folder / "log4j2.properties").write_text(ONLY_ERRORS)
    else:
        (folder / "master.log").symlink_to("/dev/null")
    port = free_port()
    options = {
        "spark.master.rest.enabled": "true",
        "spark.master.rest.host": "127.0.0.1",
        "spark.master.rest.port": port,
        "spark.deploy.recoveryMode": recovery_mode,
        "spark.deploy.recoveryDirectory": folder / "recovery",
    }
    environment = {
        "JAVA_HOME": str(java_home()),
        "SPARK_HOME": str(SPARK_4.home),
        "SPARK_CONF_DIR": str(folder),
        "SPARK_LOCAL_IP": "127.0.0.1",
        "SPARK_DAEMON_MEMORY": "2g",
        "SPARK_MASTER_OPTS": " ".join(
            ["-XX:+UseParallelGC", *(f"-D{name}={value}" for name, value in options.items())]
        ),
    }
    command = [
        *(f"{SPARK_4.home}/bin/spark-class", "org.apache.spark.deploy.master.Master"),
        *("--host", "127.0.0.1", "--port", str(free_port()), "--webui-port", str(free_port())),
    ]
    address = f"127.0.0.1:{port}"
    master = Daemon(command, folder / "master.log", environment)

    def is_ready() -> bool:
        url = f"http://{address}/v1/submissions/readyz"
        return accepts_connections(address) and requests.get(url, timeout=PATIENCE).ok

    try:
        master.wait_until(is_ready, "Spark's master to serve")
        yield master, address
    finally:
        master.kill()


def measure(effort: Effort) -> dict[str, list[Sample]]:
    samples = {}
    with tempfile.TemporaryDirectory(prefix="heddle-bench-") as folder:
        usual = effort.warm_ups, effort.rounds
        products = [
            (
                f"Spark, {mode}, logging off",
                spark_master(Path(folder, mode), mode, quiet=True),
                *usual,
            )
            for mode in effort.recovery_modes
        ]
        if rounds := effort.rounds_as_shipped:
            shipped = spark_master(Path(folder, "shipped"), "FILESYSTEM", quiet=False)
            products.append(("Spark, FILESYSTEM, as shipped", shipped, rounds, rounds))
        products.append(("Heddle", heddle(Path(folder, "heddle")), *usual))
        for name, product, warm_ups, rounds in products:
            print(name, file=sys.stderr)
            with product as (server, address):
                taken = [
                    one_round(server, address, effort.submissions) for _ in range(warm_ups + rounds)
                ]
            samples[name] = taken[warm_ups:]
    return samples


def main() -> None:
    effort = choose_effort(__doc__, FULL, QUICK, SMOKE)
    samples = measure(effort)
    rates = {name: [each.per_second for each in taken] for name, taken in samples.items()}
    rows = [
        [
            name,
            spread(rates[name]),
            figure(1e6 * mean(each.cpu_seconds for each in taken) / effort.submissions),
            f"{figure(median(rates['Heddle']) / median(rates[name]))}x",
        ]
        for name, taken in samples.items()
    ]
    header = ["Median (range)", "Submissions a second", "Mean CPU for each (µs)", "Heddle's ratio"]
    markdown = table(header, rows) + (
        f"\nRounds: {effort.rounds} of {effort.submissions:,} submissions from {CLIENTS} clients, "
        f"after {effort.warm_ups} to warm up. Spark {SPARK_4.version}. Machine: {machine()}.\n"
    )
    data = {name: [asdict(each) for each in taken] for name, taken in samples.items()}
    publish("dispatch", markdown, {"effort": asdict(effort), "samples": data})


if __name__ == "__main__":
    main()
