"""Runs a command with --watch, and collects what it prints."""

import json
import signal
import threading
from contextlib import contextmanager

from tests.e2e.admin import eventually
from tests.plugin import killed_at_the_end


class Watcher:
    def __init__(self, process):
        self.process = process
        self.lines, self.errors = [], []
        for stream, lines in ((process.stdout, self.lines), (process.stderr, self.errors)):
            threading.Thread(
                target=lambda s=stream, into=lines: [into.append(x.decode()) for x in s], daemon=True
            ).start()

    def await_report(self, is_wanted):
        """Waits until the latest report, as JSON, is as wanted."""

        def latest():
            assert self.process.poll() is None, self.errors
            return self.lines and is_wanted(report := json.loads(self.lines[-1])) and report

        return eventually(latest)

    def await_names(self, *names):
        return self.await_report(lambda report: [item["name"] for item in report["items"]] == list(names))


@contextmanager
def watching(plugin, *args):
    with killed_at_the_end(plugin.start(*args, "--watch")) as process:
        watcher = Watcher(process)
        try:
            yield watcher
            assert "Traceback" not in "".join(watcher.errors)
        finally:
            process.send_signal(signal.SIGINT)
            process.wait(30)
