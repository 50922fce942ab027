"""One copy of the process that stays running, as the tests and benchmarks start and question it."""

import json
import subprocess
import threading

import urllib3
from prometheus_client.parser import text_string_to_metric_families

from tests.builders import obj
from tests.e2e.admin import eventually


class Copy:
    """A context manager, which kills the process at its end. `lines` is its log so far."""

    def __init__(self, plugin, *args, **options):
        self.process = plugin.start(*args, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, **options)
        self.lines = []
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def _read(self):
        for line in self.process.stderr:
            self.lines.append(line.decode().rstrip())

    def __enter__(self):
        return self

    def __exit__(self, kind, error, _):
        self.kill()
        if error:
            error.add_note(self.log)
        assert "Traceback" not in self.log, self.log

    @property
    def log(self):
        return "\n".join(self.lines)

    def said(self, text):
        return [line for line in self.lines if text in line]

    def await_line(self, text, count=1, timeout=60):
        """The line of the log that is the so-manyth to have the text."""
        eventually(lambda: len(self.said(text)) >= count or not self._reader.is_alive(), timeout)
        return self.said(text)[count - 1]

    def kill(self):
        self.process.kill()
        self._ended()

    def stop(self):
        """Stops it as Kubernetes would, and returns its exit code."""
        self.process.terminate()
        return self._ended()

    def _ended(self):
        code = self.process.wait(60)
        self._reader.join()
        self.process.stderr.close()
        return code

    def get(self, path, method="GET"):
        port = self.await_line("listening on port").split()[-1]
        return urllib3.request(method, f"http://127.0.0.1:{port}{path}", retries=False, timeout=60)

    def metric(self, name, **labels):
        families = text_string_to_metric_families(self.get("/metrics").data.decode())
        samples = (each for family in families for each in family.samples if each.name == f"kubectl_pool_{name}")
        return next((each.value for each in samples if labels.items() <= each.labels.items()), None)


def state_object(namespace):
    return obj("ConfigMap", "kubectl-pool-state", namespace=namespace)


def stored_state(cluster):
    return json.loads(cluster.admin.get(state_object(cluster.namespace))["data"]["state.json"])
