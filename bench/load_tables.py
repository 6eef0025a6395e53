"""Turns the load driver's counts into rates and ratios, as Markdown."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from load_runs import Figures, Product
from report import figure, table
from workloads import Row

Results = Mapping[str, Mapping[Product, Figures]]
MANAGERS = (Product.DEFAULT, Product.TUNED, Product.HEDDLE)


@dataclass(frozen=True)
class Measure:
    title: str
    of: Callable[[Row, Figures], float | None]
    better: Literal["more", "less", ""] = ""
    """Which way Heddle's gain over tuned YARN is reckoned, if it is."""


def containers_per_cpu_second(figures: Figures) -> float:
    return figures["granted"] / figures["manager_cpu_seconds"]


def fairness(row: Row, figures: Figures) -> float | None:
    """Jain's index of each queue's memory over its guarantee: 1 is perfect."""
    shares = [figures[f"queue_mb.{queue}"] / due for queue, due in row.guarantees.items()]
    squares = sum(share**2 for share in shares)
    return sum(shares) ** 2 / (len(shares) * squares) if squares else None


def plain(title: str, name: str, better: Literal["more", "less", ""] = "") -> Measure:
    return Measure(title, lambda _, figures: figures.get(name), better)


def quotient(title: str, top: str, bottom: str, scale: float = 1, gain: bool = False) -> Measure:
    return Measure(
        title,
        lambda _, f: scale * f[top] / f[bottom] if f.get(bottom) else None,
        "more" if gain else "",
    )


PER_CPU = Measure("containers per CPU-second", lambda _, f: containers_per_cpu_second(f), "more")
PER_SECOND = quotient("containers a second", "granted", "seconds", gain=True)
# Grants are what is counted, which flatters a manager that falls behind with completions.
COMPLETED = quotient("completions for 100 grants", "completed", "granted", 100)
RUNNING = plain("containers running", "running")
MEMORY = plain("resident MiB", "memory_mib", "less")
ASK_TO_GRANT = [plain(f"ask to grant, {p} ms", f"ask_{p}_ms", "less") for p in ("p50", "p99")]
UTILIZATION = Measure("memory in use, %", lambda _, f: 100 * f["utilization"])
FAIRNESS = Measure("fairness between queues", fairness)
BEATS = quotient("heartbeats a second", "heartbeats", "seconds")
BEAT_P99 = plain("heartbeat, p99 ms", "heartbeat_p99_ms", "less")

SECTIONS: dict[str, tuple[str, Sequence[Measure]]] = {
    "containers": ("Containers", [PER_CPU, PER_SECOND, COMPLETED, *ASK_TO_GRANT, RUNNING, MEMORY]),
    "quality": (
        "Under equal load",
        [quotient("containers a second", "granted", "seconds"), MEMORY, UTILIZATION],
    ),
    "latency": (
        "Ask to grant",
        [
            *ASK_TO_GRANT,
            quotient("met in the asking call, %", "ask_asks_in_one_call", "ask_asks", 100),
            plain("samples", "ask_asks"),
        ],
    ),
    "heartbeats": (
        "Heartbeats",
        [quotient("per CPU-second", "heartbeats", "manager_cpu_seconds", gain=True), BEATS, MEMORY],
    ),
    "submissions": (
        "Applications accepted (Heddle durably, YARN not)",
        [
            quotient("a second", "accepted", "seconds", gain=True),
            quotient("per CPU-second", "accepted", "manager_cpu_seconds", gain=True),
        ],
    ),
    "refresh": (
        "Loading queues",
        [
            Measure("start to serving, ms", lambda _, f: 1000 * f["start_seconds"], "less"),
            Measure("refresh, ms", lambda _, f: 1000 * f["seconds"], "less"),
        ],
    ),
    "strain": (
        "At the limits",
        [
            RUNNING,
            PER_SECOND,
            BEATS,
            BEAT_P99,
            quotient("manager's cores", "manager_cpu_seconds", "seconds"),
            plain("resident MiB, at first", "memory_at_start_mib"),
            MEMORY,
        ],
    ),
}


def particulars(row: Row) -> Iterator[Measure]:
    """What only this row's workload can show."""
    masters = row.workload.masters
    if row.guarantees:
        yield FAIRNESS
    if any(group.hosts_per_ask for group in masters):
        yield quotient("on a preferred host, %", "host_local", "granted", 100)
        yield quotient("else on a preferred rack, %", "rack_local", "granted", 100)
    if row.workload.preemption:
        yield plain("ask to grant by preemption, p50 ms", "urgent_p50_ms", "less")
        yield quotient("preempted a second", "preempted", "seconds")
    elif any(group.fills for group in masters):
        yield UTILIZATION
    if row.workload.flooders:
        yield quotient("flooding calls answered a second", "flood_answers", "seconds")


def floor(row: Row, measure: Measure, results: Results, signing: Figures) -> float | None:
    """For containers, the CPU of signing and encoding each, and of a bare call for each ask."""
    if own := results[row.name].get(Product.FLOOR):
        return measure.of(row, own)
    bare = results.get("heartbeats-flat-out", {}).get(Product.FLOOR)
    if measure != PER_CPU or not bare:
        return None
    call_s = bare["manager_cpu_seconds"] / bare["heartbeats"]
    signing_s = signing["manager_cpu_seconds"] / signing["granted"]
    return 1 / (signing_s + call_s / row.workload.masters[-1].batch)


def cells(row: Row, measure: Measure, results: Results, signing: Figures) -> list[str]:
    ran = results[row.name]
    values = [measure.of(row, ran[product]) if product in ran else None for product in MANAGERS]
    _, tuned, heddle = values
    gain = ""
    if tuned and heddle and measure.better:
        gain = figure(heddle / tuned if measure.better == "more" else tuned / heddle) + "x"
    least = floor(row, measure, results, signing)
    shown = ["-" if value is None else figure(value) for value in values]
    return [*shown, gain, "" if least is None else figure(least)]


def tables(rows: Sequence[Row], results: Results, signing: Figures) -> str:
    text = ""
    for kind, (heading, measures) in SECTIONS.items():
        lines = []
        for row in (row for row in rows if row.kind == kind):
            lines.append([f"**{row.title}**", *[""] * (len(MANAGERS) + 2)])
            lines += [
                [measure.title, *cells(row, measure, results, signing)]
                for measure in [*measures, *particulars(row)]
            ]
        if lines:
            text += (
                f"### {heading}\n\n" + table(["", *MANAGERS, "Gain", Product.FLOOR], lines) + "\n"
            )
    nanoseconds = 1e9 * signing["manager_cpu_seconds"] / signing["granted"]
    return (
        f"{text}Gain is Heddle against tuned YARN. The floor is a server that answers without "
        f"looking, on Heddle's transport, plus {figure(nanoseconds)} ns to sign and encode a "
        "container. Beyond 10,000, nodes share connections.\n"
    )
