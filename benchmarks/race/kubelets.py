"""A stand-in for the kubelets, which also records how far each job has come.

It watches the pods, where the tests' stand-in lists them, so that it sees a binding at once and at little cost.
"""

import json
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime

import urllib3

from benchmarks.race.jobs import Job
from benchmarks.race.objects import Object
from tests.builders import obj
from tests.e2e.admin import ApiError
from tests.e2e.control_plane import ControlPlane

# Each watch ends after this long and the next takes up where it left off, so the thread can be stopped in between.
WATCH_SECONDS = 3


@dataclass
class Progress:
    """Times are those of the monotonic clock. `started` is None unless all the job's pods run, or it has ended."""

    job: Job
    submitted: float | None = None
    started: float | None = None
    has_ended: bool = False
    running_pods: frozenset[str] = frozenset()

    @property
    def held_gpus(self) -> int:
        return 0 if self.has_ended else len(self.running_pods) * self.job.gpus_per_pod


class Kubelets:
    def __init__(self, plane: ControlPlane, jobs: list[Progress]) -> None:
        self._plane = plane
        self._jobs = {progress.job.name: progress for progress in jobs}
        self._stopped = threading.Event()

    @contextmanager
    def running(self) -> Iterator[Future[None]]:
        """Within this context a pod that is bound runs at once. The future is done early only after a failure."""
        version = self._plane.admin.request("GET", "/api/v1/pods")["metadata"]["resourceVersion"]
        with ThreadPoolExecutor(1) as thread:
            watching = thread.submit(self._watch, version)
            try:
                yield watching
            finally:
                self._stopped.set()
        watching.result()

    def finish(self, progress: Progress) -> None:
        progress.has_ended = True
        for name in progress.running_pods:
            self._set_status(obj("Pod", name, namespace=progress.job.team), phase="Succeeded")

    def _watch(self, version: str) -> None:
        headers = {"Authorization": f"Bearer {self._plane.token}"}
        with urllib3.PoolManager(headers=headers, ca_certs=str(self._plane.ca_file), timeout=60) as http:
            while not self._stopped.is_set():
                query = {"watch": "1", "resourceVersion": version, "timeoutSeconds": str(WATCH_SECONDS)}
                for line in http.request("GET", f"{self._plane.url}/api/v1/pods", fields=query, preload_content=False):
                    event = json.loads(line)
                    if event.get("type") not in ("ADDED", "MODIFIED", "DELETED"):
                        raise RuntimeError(f"the watch of pods failed: {event}")
                    pod = event["object"]
                    version = pod["metadata"]["resourceVersion"]
                    if event["type"] != "DELETED" and "nodeName" in pod["spec"]:
                        self._tend(pod)

    def _tend(self, pod: Object) -> None:
        metadata = pod["metadata"]
        progress = self._jobs.get(metadata.get("labels", {}).get("job-name"))
        if not progress or progress.has_ended:
            return
        if "deletionTimestamp" in metadata:
            self._stop(pod, progress)
        elif metadata["name"] not in progress.running_pods:
            self._start(pod, progress)

    def _start(self, pod: Object, progress: Progress) -> None:
        progress.running_pods |= {pod["metadata"]["name"]}
        if len(progress.running_pods) == progress.job.pods:
            progress.started = time.monotonic()
        now = f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"
        self._set_status(pod, phase="Running", startTime=now, conditions=[{"type": "Ready", "status": "True"}])

    def _stop(self, pod: Object, progress: Progress) -> None:
        """A job that loses a pod starts over when it is whole again."""
        progress.started = None
        progress.running_pods -= {pod["metadata"]["name"]}
        if pod["status"]["phase"] != "Failed":
            self._set_status(pod, phase="Failed")
            self._plane.admin.delete(pod)

    def _set_status(self, pod: Object, **status: object) -> None:
        try:
            self._plane.admin.patch(pod, "status", status=status)
        except ApiError as error:
            if error.status != 404:
                raise
