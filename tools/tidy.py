"""Runs clang-tidy on every core, over the sources that have not passed in their present form."""

import hashlib
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

from peers.cache import CACHE, REPOSITORY

TIDY = "clang-tidy-22"
BUILD = REPOSITORY / "build"
CHECKED_FOLDERS = [REPOSITORY / "src", REPOSITORY / "bench", REPOSITORY / "tests"]
PASSED = CACHE / "tidy"
# Clang does not know all of GCC's options, and finds deprecations inside GCC's own library.
LEFT_TO_GCC = [
    "--extra-arg=-Wno-unknown-warning-option",
    "--extra-arg=-Wno-deprecated-declarations",
]


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


@cache
def content_hash(path: str) -> bytes:
    return hashlib.sha256((BUILD / path).read_bytes()).digest()


def inputs_by_source() -> dict[Path, list[str]]:
    """Each source with all that it includes, as Ninja recorded them in the last build."""
    records = (
        record.splitlines()[1:]
        for record in output_of("ninja", "-C", BUILD, "-t", "deps").split("\n\n")
    )
    inputs = ([line.strip() for line in lines] for lines in records if lines)
    return {(BUILD / paths[0]).resolve(): paths for paths in inputs}


def check(source: Path, verdict: Path) -> bool:
    command: list[str | Path] = [TIDY, "--quiet", "-p", BUILD, source]
    result = subprocess.run([*command, *LEFT_TO_GCC], capture_output=True, text=True)
    if result.returncode == 0:
        verdict.touch()
    else:
        print(result.stdout, result.stderr, flush=True)
    return result.returncode == 0


def main() -> int:
    PASSED.mkdir(parents=True, exist_ok=True)
    rules = output_of(TIDY, "--version") + (REPOSITORY / ".clang-tidy").read_text()
    inputs = inputs_by_source()
    verdicts = {}
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        source = Path(entry["file"]).resolve()
        if any(map(source.is_relative_to, CHECKED_FOLDERS)):
            key = hashlib.sha256((rules + entry["command"].replace(str(REPOSITORY), "")).encode())
            key.update(b"".join(map(content_hash, inputs[source])))
            verdicts[source] = PASSED / key.hexdigest()

    changed = {source: verdict for source, verdict in verdicts.items() if not verdict.exists()}
    print(f"clang-tidy: {len(changed)} of {len(verdicts)} sources to check", flush=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        passed = list(pool.map(check, changed, changed.values()))
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
