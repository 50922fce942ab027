"""Runs the installed script in a fork of a process that has imported the package, which saves most of a run's time.

Each run still has its own process, arguments, environment, folder and streams.
"""

import multiprocessing
import os
import pkgutil
import runpy
import sys
import tempfile
import threading
from contextlib import suppress
from pathlib import Path

import kubectl_pool

_MODULES = [each.name for each in pkgutil.walk_packages(kubectl_pool.__path__, "kubectl_pool.")]
_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(
    ["pytest", __name__, "tests.field_guard", *(name for name in _MODULES if not name.endswith("__main__"))]
)


def run_forked(argv, folder, env, stdin, prepare=None):
    """Returns the exit code, stdout and stderr. The fork calls `prepare` before it runs the script."""
    with tempfile.TemporaryDirectory() as name:
        out, err = Path(name, "out"), Path(name, "err")
        process = _FORKS.Process(target=_run, args=(argv, folder, env, stdin, out, err, prepare))
        process.start()
        process.join(timeout=120)
        process.kill()
        return process.exitcode, out.read_bytes(), err.read_bytes()


def _run(argv, folder, env, stdin, out, err, prepare):
    reading, writing = os.pipe()
    threading.Thread(target=_feed, args=(writing, stdin), daemon=True).start()
    os.dup2(reading, 0)
    for descriptor, path in ((1, out), (2, err)):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT), descriptor)
    sys.stdin, sys.argv = os.fdopen(0), argv
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(env)
    if prepare:
        prepare()
    runpy.run_path(argv[0], run_name="__main__")


def _feed(descriptor, data):
    with suppress(BrokenPipeError), os.fdopen(descriptor, "wb") as stream:
        stream.write(data)
