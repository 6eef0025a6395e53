"""Counts words with a shuffle. Tasks need a module from --py-files and a file from --archives."""

import os
import sys
from operator import add
from pathlib import Path

from pyspark import SparkContext


def words(_):
    import tokenizer

    return tokenizer.split(Path("corpus/text.txt").read_text())


with SparkContext(appName="word count") as spark:
    copies = spark.range(8, numSlices=8)
    counts = sorted(copies.flatMap(words).map(lambda word: (word, 1)).reduceByKey(add).collect())
    nodes = copies.map(lambda _: os.environ["NM_PORT"]).distinct().count()
    summary = " ".join(f"{word}={count}" for word, count in counts)
    Path(sys.argv[1]).write_text(f"{summary} on {nodes}")
