"""The manager under load: Hadoop's ResourceManager, as shipped and tuned, beside Heddle's.

One driver (bench/load) plays nodes and application masters to each, over the real protocols, and
ends a run at any grant that cannot be right. Every run has a newly started manager, warmed up on
the same workload, and the products take turns in an order that changes from row to row.
"""

import argparse
import resource
import sys
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from load_chart import chart
from load_runs import Figures, Product, RunError, Timing, median_of, run, signing_floor
from load_tables import tables
from report import RESULTS, machine, publish
from workloads import ROWS, Row


@dataclass(frozen=True)
class Effort:
    rows: Sequence[str]
    timings: Mapping[Product, Timing]


# The tuned JVM gets the time that its compiler needs. At its defaults YARN is held back by a
# setting, one container for each heartbeat, and settles sooner.
FULL = Effort(
    [row.name for row in ROWS],
    {
        Product.DEFAULT: Timing(warm_up_s=6, measure_s=4, refreshes=1),
        Product.TUNED: Timing(warm_up_s=20, measure_s=8, refreshes=3),
        Product.HEDDLE: Timing(warm_up_s=5, measure_s=8, refreshes=3),
        Product.FLOOR: Timing(warm_up_s=1, measure_s=3, refreshes=0),
    },
)
QUICK = Effort(
    ["uniform", "latency-100-1000", "heartbeats-flat-out", "submissions"],
    {
        Product.TUNED: Timing(warm_up_s=15, measure_s=5, refreshes=1),
        Product.HEDDLE: Timing(warm_up_s=3, measure_s=3, refreshes=1),
        Product.FLOOR: Timing(warm_up_s=1, measure_s=2, refreshes=0),
    },
)
SMOKE = Effort(
    ["uniform", "heartbeats-flat-out"],
    dict.fromkeys(QUICK.timings, Timing(warm_up_s=1, measure_s=1, refreshes=1)),
)


def takes_part(product: Product, row: Row) -> bool:
    if product == Product.FLOOR:
        return row.kind == "heartbeats"
    return product == Product.HEDDLE or row.on_yarn


def fitted(timing: Timing, row: Row) -> Timing:
    """A row that leaves the manager mostly idle needs samples more than it needs warming up."""
    if row.kind != "latency":
        return timing
    return Timing(timing.warm_up_s / 2, timing.measure_s * 1.5, timing.refreshes)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    names = [row.name for row in ROWS]
    products = [product.name.lower() for product in Product]
    parser.add_argument("--quick", dest="effort", action="store_const", const=QUICK, help="2 min")
    parser.add_argument(
        "--smoke", dest="effort", action="store_const", const=SMOKE, help="only prove that it runs"
    )
    parser.add_argument("--rows", nargs="+", choices=names, metavar="ROW", help=", ".join(names))
    parser.add_argument("--products", nargs="+", choices=products)
    parser.add_argument("--seed", type=int, default=1, help="of the first round; others count up")
    parser.add_argument("--rounds", type=int, default=1, help="medians are reported")
    parser.set_defaults(effort=FULL)
    return parser.parse_args()


def main() -> int:
    arguments = parse_arguments()
    timings = {**FULL.timings, **arguments.effort.timings}
    rows = [row for row in ROWS if row.name in (arguments.rows or arguments.effort.rows)]
    chosen = [Product[name.upper()] for name in arguments.products or []]
    products = chosen or list(arguments.effort.timings)
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))

    runs: dict[str, dict[Product, list[Figures]]] = {row.name: defaultdict(list) for row in rows}
    failures: list[tuple[Product, str]] = []
    for number in range(arguments.rounds):
        for place, row in enumerate(rows):
            for product in products[:: -1 if (number + place) % 2 else 1]:
                if not takes_part(product, row):
                    continue
                print(f"Round {number + 1}, {row.name}: {product}", file=sys.stderr)
                try:
                    timing = fitted(timings[product], row)
                    figures = run(row, product, timing, arguments.seed + number)
                    runs[row.name][product].append(figures)
                except RunError as error:
                    failures.append((product, f'{product} failed "{row.title}": {error}'))
                    print(failures[-1][1], file=sys.stderr)

    results = {name: {p: median_of(r) for p, r in each.items()} for name, each in runs.items()}
    signing = signing_floor()
    heading = f"## The manager under load\n\nDriver and manager share {machine()}.\n\n"
    if arguments.effort is SMOKE:
        heading += "**Nothing was warmed up, so these figures mean nothing.**\n\n"
    notes = "".join(f"\n{sentence}\n" for _, sentence in failures)
    publish(
        "load",
        heading + tables(rows, results, signing) + notes,
        {"seed": arguments.seed, "runs": runs, "signing": signing, "failures": failures},
    )
    (RESULTS / "load.svg").write_text(chart(rows, results))
    # That YARN does not get through a row is a result.
    return int(any(product in (Product.HEDDLE, Product.FLOOR) for product, _ in failures))


if __name__ == "__main__":
    sys.exit(main())
