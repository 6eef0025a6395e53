"""Sums squares with a shuffle, at a pace that a test sets through files in a folder.

Each task writes `running/<its container>` and waits for `go`. The driver then writes `result`,
and stays for as long as `stay` exists.
"""

import os
import sys
import time
from operator import add
from pathlib import Path

from pyspark import SparkContext

folder, tasks = Path(sys.argv[1]), int(sys.argv[2])


def squares(numbers):
    (folder / "running" / os.environ["CONTAINER_ID"]).touch()
    while not (folder / "go").exists():
        time.sleep(0.05)
    return ((number % 3, number * number) for number in numbers)


with SparkContext(appName=folder.name) as spark:
    sums = spark.range(1000, numSlices=tasks).mapPartitions(squares).reduceByKey(add, 2).collect()
    (folder / "result").write_text(f"{sum(value for _, value in sums)}\n")
    while (folder / "stay").exists():
        time.sleep(0.05)
