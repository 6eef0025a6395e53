"""The Java installation that runs every peer."""

import os
import shutil
from functools import cache
from pathlib import Path

QUICK_START = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData"]
"""For a JVM that lives for seconds, the optimising compiler costs more than it returns."""


@cache
def java_home() -> Path:
    if home := os.environ.get("JAVA_HOME"):
        return Path(home)
    if program := shutil.which("java"):
        return Path(program).resolve().parents[1]
    raise FileNotFoundError("Java is missing: JAVA_HOME is not set and no `java` is on the PATH")


def java_tool(name: str) -> Path:
    return java_home() / "bin" / name
