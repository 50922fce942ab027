"""A stand-in for the kubelets of all nodes. It runs no container, and only keeps the pods' status."""

import threading
import time
from contextlib import contextmanager, suppress

from tests.e2e.admin import ApiError

LINGER = "test/linger"
"""A pod with this annotation stays Terminating until the test deletes it."""


def running_kubelets(admin, interval=0.1):
    """Within this context a pod that is bound becomes Running and Ready, and one that is deleted goes at once.

    A pod whose command is `sleep SECONDS` succeeds after that time.
    """
    ends = {}

    def tend_all():
        for pod in admin.list("Pod", fieldSelector="spec.nodeName!="):
            with suppress(ApiError):  # the pod has gone or changed meanwhile
                _tend(admin, pod, ends)

    return repeating(tend_all, interval)


@contextmanager
def repeating(action, interval):
    """Within this context another thread calls the action again and again."""
    stopped = threading.Event()

    def run():
        while not stopped.wait(interval):
            action()

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopped.set()
        thread.join()


def _tend(admin, pod, ends):
    metadata = pod["metadata"]
    if "deletionTimestamp" in metadata:
        if LINGER not in metadata.get("annotations", {}):
            admin.delete(pod, preconditions={"uid": metadata["uid"]})
    elif pod["status"]["phase"] == "Pending":
        status = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}
        admin.patch(pod, "status", metadata={"resourceVersion": metadata["resourceVersion"]}, status=status)
    elif pod["status"]["phase"] == "Running" and _has_slept(pod, ends):
        admin.patch(pod, "status", status={"phase": "Succeeded", "conditions": []})


def _has_slept(pod, ends):
    match pod["spec"]["containers"][0].get("command"):
        case ["sleep", seconds] if seconds.isdecimal():
            return time.monotonic() > ends.setdefault(pod["metadata"]["uid"], time.monotonic() + int(seconds))
    return False
