"""The folder of downloads and compiled helpers, which several processes may fill at once."""

import fcntl
import hashlib
import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterable
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]
CACHE = REPOSITORY / os.environ.get("HEDDLE_CACHE", ".cache")


def cached(name: str, fill: Callable[[Path], object]) -> Path:
    """The cache's folder `name`. If it is missing, `fill` writes it: all of it, or none."""
    folder = CACHE / name
    if folder.exists():
        return folder
    CACHE.mkdir(parents=True, exist_ok=True)
    with (CACHE / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            print(f"Preparing {folder}", file=sys.stderr)
            partial = CACHE / f"{name}.partial"
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir()
            fill(partial)
            partial.rename(folder)
    return folder


def pip_install(folder: Path, *requirements: str) -> None:
    """Puts exactly these packages into `folder`, apart from the environment's own."""
    options = ["--quiet", "--no-cache-dir", "--no-deps", "--use-pep517", f"--target={folder}"]
    subprocess.run([sys.executable, "-m", "pip", "install", *options, *requirements], check=True)


def digest(files: Iterable[Path]) -> str:
    """A short name for the contents of `files`."""
    return hashlib.sha256(b"\0".join(file.read_bytes() for file in files)).hexdigest()[:12]
