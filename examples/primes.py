"""A small PySpark job with a shuffle: counts the primes below 100,000 by their last digit."""

from math import isqrt
from operator import add

from pyspark import SparkContext

LIMIT = 100_000


def is_prime(number: int) -> bool:
    return all(number % divisor for divisor in range(2, isqrt(number) + 1))


with SparkContext(appName="primes") as spark:
    primes = spark.range(2, LIMIT, numSlices=4).filter(is_prime)
    by_last_digit = dict(sorted(primes.map(lambda p: (p % 10, 1)).reduceByKey(add).collect()))
    print(f"There are {sum(by_last_digit.values())} primes below {LIMIT}")
    print(f"By last digit: {by_last_digit}")
