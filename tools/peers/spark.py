"""Spark, as PyPI's `pyspark` package ships it."""

import shutil
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from peers.cache import cached, digest, pip_install
from peers.cluster import Cluster
from peers.configuration import Properties, spell
from peers.java import QUICK_START, java_tool

_QUICK_START = " ".join(QUICK_START)


@dataclass(frozen=True)
class Spark:
    version: str

    @property
    def home(self) -> Path:
        def install(folder: Path) -> None:
            pip_install(folder, f"pyspark=={self.version}")
            # The `pyspark` shell looks for its package here, where Spark's own archives have it.
            python = folder / "pyspark/python"
            shutil.unpack_archive(python / "lib/pyspark.zip", python)

        return cached(f"spark-{self.version}", install) / "pyspark"

    def environment(self, cluster: Cluster) -> dict[str, str]:
        return {
            **cluster.environment(),
            "SPARK_HOME": str(self.home),
            "SPARK_LOCAL_IP": "127.0.0.1",
            "SPARK_LAUNCHER_OPTS": _QUICK_START,
            "SPARK_SUBMIT_OPTS": _QUICK_START,
            "PYSPARK_PYTHON": sys.executable,
        }

    def command(
        self, cluster: Cluster, conf: Properties | None = None, program: str = "spark-submit"
    ) -> list[str]:
        """`program --master yarn` for a small job. A value of None in `conf` unsets a default."""
        settings = {
            "spark.yarn.jars": f"local:{self.home}/jars/*",
            "spark.yarn.stagingDir": (cluster.folder / "staging").as_uri(),
            "spark.executor.instances": 1,
            "spark.ui.enabled": False,
            "spark.ui.showConsoleProgress": False,
            "spark.yarn.appMasterEnv.SPARK_LOCAL_IP": "127.0.0.1",
            "spark.executorEnv.SPARK_LOCAL_IP": "127.0.0.1",
            **{f"spark.{jvm}.memory": "512m" for jvm in ("driver", "executor", "yarn.am")},
            **{
                f"spark.{jvm}.extraJavaOptions": _QUICK_START
                for jvm in ("driver", "executor", "yarn.am")
            },
            **(conf or {}),
        }
        command = [
            str(self.home / "bin" / program),
            "--master",
            str(settings.pop("spark.master", "yarn")),
        ]
        for name, value in settings.items():
            if value is not None:
                command += ["--conf", f"{name}={spell(value)}"]
        return command

    def compile_scala(self, source: Path) -> Path:
        """Compiles one file with the Scala compiler that comes with this Spark, into a jar."""

        def build(folder: Path) -> None:
            compiler = ["-cp", f"{self.home}/jars/*", "scala.tools.nsc.Main", "-usejavacp"]
            output = folder / "job.jar"
            subprocess.run(
                [java_tool("java"), *QUICK_START, *compiler, "-d", output, source], check=True
            )

        return cached(f"spark-{self.version}-job-{digest([source])}", build) / "job.jar"


SPARK_3 = Spark("3.5.10")
SPARK_4 = Spark("4.3.0")


def submission(
    resource: str,
    main_class: str = "",
    arguments: Sequence[str] = (),
    properties: Properties | None = None,
) -> dict[str, object]:
    """The body of POST /v1/submissions/create."""
    return {
        "action": "CreateSubmissionRequest",
        "clientSparkVersion": SPARK_4.version,
        "appResource": resource,
        "mainClass": main_class,
        "appArgs": list(arguments),
        "sparkProperties": {
            name: spell(value)
            for name, value in {"spark.app.name": "job", **(properties or {})}.items()
        },
        "environmentVariables": {},
    }
