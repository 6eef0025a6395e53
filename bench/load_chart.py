"""A bar chart of containers per CPU-second in each shape of workload, as SVG."""

from collections.abc import Sequence
from html import escape

from load_runs import Product
from load_tables import Results, containers_per_cpu_second
from report import figure
from workloads import Row

COLOURS = {Product.DEFAULT: "#c3c8cf", Product.TUNED: "#767f8b", Product.HEDDLE: "#1f6feb"}
WIDTH, LEFT, LONGEST_BAR, TOP, LINE = 820, 250, 430, 64, 17


def text(x: float, y: float, words: str, attributes: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {attributes}>{escape(words)}</text>'


def bar(x: float, y: float, length: float, product: Product) -> str:
    return (
        f'<rect x="{x}" y="{y - 11}" width="{length:.1f}" height="14" fill="{COLOURS[product]}"/>'
    )


def chart(rows: Sequence[Row], results: Results) -> str:
    groups = {
        row.title: {p: containers_per_cpu_second(f) for p, f in results[row.name].items()}
        for row in rows
        if row.kind == "containers"
    }
    highest = max([1, *(rate for rates in groups.values() for rate in rates.values())])

    parts = [text(12, 22, "Containers for each second of the manager's CPU", 'font-weight="bold"')]
    for place, product in enumerate(COLOURS):
        x = LEFT + 120 * place
        parts += [bar(x, 44, 14, product), text(x + 20, 44, product)]
    y = TOP
    for title, rates in groups.items():
        parts.append(text(LEFT - 10, y + LINE * (len(rates) + 1) / 2, title, 'text-anchor="end"'))
        for product in (product for product in COLOURS if product in rates):
            y += LINE
            length = LONGEST_BAR * rates[product] / highest
            label = figure(rates[product])
            if product == Product.HEDDLE and rates.get(Product.TUNED):
                label += f" ({figure(rates[product] / rates[Product.TUNED])}x)"
            parts += [bar(LEFT, y, length, product), text(LEFT + length + 6, y, label)]
        y += LINE
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{y}" '
        'font-family="sans-serif" font-size="13">\n'
        '<rect width="100%" height="100%" fill="white"/>\n' + "\n".join(parts) + "\n</svg>\n"
    )
