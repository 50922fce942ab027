"""Runs the installed executable as a user would."""

import json
import os
import re
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tests.builders import write_documents
from tests.forked import run_forked

ROOT = Path(__file__).parent.parent
BIN = Path(sys.executable).parent
EXECUTABLE = BIN / "kubectl-pool"
EXAMPLE = ("--rules", ROOT / "rules", "--snapshot", ROOT / "examples" / "cluster.yaml")


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def timeless(self):
        """The output without what depends on the time, so that two runs can be compared."""
        return re.sub(r'(?m)^(    "time"|time| +"seconds"): .*\n', "", self.out)

    @property
    def items(self):
        return self.json["items"]

    def column(self, field):
        return [item[field] for item in self.items]

    def by_name(self, field):
        return {item["name"]: item[field] for item in self.items}


@contextmanager
def killed_at_the_end(process):
    """Without this, a failed assertion would wait for the run's own timeout."""
    with process:
        try:
            yield process
        finally:
            process.kill()


class Plugin:
    """It sees nothing of the user's own kubeconfig, proxies or rules."""

    def __init__(self, folder, command=(EXECUTABLE,), **variables):
        self.folder = folder
        self.command = command
        path = os.pathsep.join([str(BIN), os.environ["PATH"]])
        self.env = {"PATH": path, "HOME": str(folder), "KUBECONFIG": str(folder / "none"), "LANG": "C.UTF-8"}
        self.env |= variables

    def start(self, *args, env=None, **streams):
        streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
        return subprocess.Popen(
            [*self.command, *map(str, args)], cwd=self.folder, env=self.env | (env or {}), **streams
        )

    def _run(self, args, stdin, env):
        with killed_at_the_end(self.start(*args, env=env)) as process:
            out, err = process.communicate(stdin, timeout=120)
        return process.returncode, out, err

    def __call__(self, *args, code=0, stdin=b"", env=None):
        exit_code, out, err = self._run(args, stdin, env or {})
        result = Result(exit_code, out.decode(), err.decode())
        assert "Traceback" not in result.err, result.err
        assert code is None or result.code == code, result.err + result.out
        return result

    def json(self, *args, **options):
        return self(*args, "-o", "json", **options)

    def rules(self, *documents):
        """Into ./rules, where every later call finds them."""
        (self.folder / "rules").mkdir(exist_ok=True)
        write_documents(self.folder / "rules" / "rules.json", documents)

    def saved(self, *objects, empty=()):
        """The flags that read these objects. `empty` are the kinds of which the cluster has none."""
        lists = [{"apiVersion": version, "kind": f"{kind}List", "items": []} for version, kind in empty]
        return "--snapshot", write_documents(self.folder / "cluster.json", [*objects, *lists])


class ForkedPlugin(Plugin):
    """Runs each call in a fork that has the imports done already. `start` still starts the command afresh."""

    def __init__(self, folder, command=(EXECUTABLE,), *, prepare=None, **variables):
        """Each fork first calls `prepare`, such as a function of `tests/field_guard.py`."""
        super().__init__(folder, command, **variables)
        self._prepare = prepare

    def _run(self, args, stdin, env):
        env = self.env | env
        assert not any(name.startswith("PYTHON") for name in env), "a fork would ignore it; mark the test `unforked`"
        return run_forked([*map(str, (EXECUTABLE, *args))], self.folder, env, stdin, self._prepare)
