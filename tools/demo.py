"""`make run`: starts a cluster, runs a Spark job on it, and stops it again."""

import os
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from peers import HEDDLE, REPOSITORY, SPARK_4, HeddleUp

JOB = REPOSITORY / "examples/primes.py"
ANSWER = "There are 9592 primes below 100000"


def typed(path: Path) -> str:
    """`path` as the user would type it."""
    return shlex.quote(
        str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)
    )


def main() -> int:
    with tempfile.TemporaryDirectory(prefix="heddle-") as folder, HeddleUp(Path(folder)) as cluster:
        daemon = cluster.start(memory_mb=4096, vcores=4)
        print(f"\nThe cluster serves after {time.monotonic() - daemon.started_at:.3f} s.")
        print(f"Spark {SPARK_4.version}: spark-submit --master yarn {typed(JOB)}\n", flush=True)
        job = subprocess.run(
            [*SPARK_4.command(cluster), JOB],
            env={**os.environ, **SPARK_4.environment(cluster)},
            cwd=folder,
            capture_output=True,
            text=True,
        )
        daemon.stop()
        print(job.stdout)
        if job.returncode != 0 or ANSWER not in job.stdout:
            print(job.stderr, daemon.output(), "The job failed.", sep="\n", file=sys.stderr)
            return 1

    print(f"""That cluster is gone again. To keep one up:

    {typed(HEDDLE)} up

Then, in another terminal:

    eval "$({typed(HEDDLE)} env)"
    {typed(SPARK_4.home / "bin/pyspark")} --master yarn
""")
    return 0


if __name__ == "__main__":
    sys.exit(main())
