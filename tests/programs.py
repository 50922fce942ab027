"""Programs that some tests need, installed once from conda-forge into the user's cache."""

import fcntl
import os
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest


class ProgramsMissingError(Exception):
    pass


def from_conda_forge(name, packages, programs, other_way=""):
    """The folder that holds the programs."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    cache.mkdir(parents=True, exist_ok=True)
    with (cache / "kubectl-pool-tests.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # tests run in several processes
        if not all((cache / name / "bin" / program).exists() for program in programs):
            if not (installer := shutil.which("micromamba") or shutil.which("conda")):
                raise ProgramsMissingError(f"{', '.join(programs)}: install micromamba or conda {other_way}")
            command = [installer, "create", "-qy", "-p", cache / name, "--override-channels", "-c", "conda-forge"]
            done = subprocess.run([*command, *packages], capture_output=True, text=True)
            if done.returncode:
                raise ProgramsMissingError(f"{installer} could not install {' '.join(packages)}: {done.stderr[-500:]}")
    return cache / name / "bin"


@contextmanager
def skipped_if_missing():
    """In CI nothing may be skipped for that."""
    try:
        yield
    except ProgramsMissingError as error:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"missing {error}")
