"""Installs what `enforce` prints, and asks the server what it makes of pods."""

import re
from contextlib import contextmanager
from typing import NamedTuple

import pytest

from tests.builders import pod
from tests.e2e.admin import collection, eventually
from tests.e2e.control_plane import MINOR_VERSION

MUTATE = ("--mutate", "--mutating-api", "v1beta1" if MINOR_VERSION < 36 else "v1")
needs_mutating_policies = pytest.mark.skipif(MINOR_VERSION < 34, reason="this server has no mutating policies")


class Answer(NamedTuple):
    pod: dict | None
    """It is None if the pod was refused."""
    said: str
    """The server's warnings, or its refusal."""


def try_pod(admin, sent):
    """What the server would do with the pod."""
    metadata = {key: value for key, value in sent["metadata"].items() if key != "uid"}
    response = admin.send("POST", collection("Pod", metadata["namespace"]), sent | {"metadata": metadata}, dryRun="All")
    if response.status >= 300:
        return Answer(None, response.json()["message"])
    ours = [each for each in response.headers.getlist("Warning") if "AdmissionPolicy" in each]
    return Answer(response.json(), " ".join(ours).replace('\\"', '"'))


def probe(admin, namespace, labels=None):
    return try_pod(admin, pod("probe", namespace=namespace, labels=labels, annotations={"kubectl-pool/probe": ""}))


def at_work(admin, namespace, labels=None):
    """The kinds of policy that act on pods now."""
    answer = probe(admin, namespace, labels)
    is_mutated = "mutates" in answer.said or "kubectl-pool/admitted" in str(answer.pod)
    return {"Validating": "validates" in answer.said, "Mutating": is_mutated}


@contextmanager
def installed(admin, objects, namespace="default", *, idle=()):
    """The policies are at work inside this context, but for the kinds in `idle`, and no longer after it."""
    kinds = {each["kind"] for each in objects}
    wanted = {
        kind: f"{kind}AdmissionPolicyBinding" in kinds and kind not in idle for kind in ("Validating", "Mutating")
    }
    try:
        for each in objects:
            admin.create(each)
        eventually(lambda: at_work(admin, namespace) == wanted)
        yield
    finally:
        for each in objects:
            admin.delete(each)
        eventually(lambda: not any(at_work(admin, namespace).values()))


@contextmanager
def enforcing(cluster, plugin, *flags):
    """A server may load an earlier test's policies even after they were deleted, so it waits for just these."""
    objects = plugin.json("enforce", *flags).items
    fingerprint = re.search("by the policies [0-9a-f]+", str(objects))[0] if "--mutate" in flags else ""
    with installed(cluster.admin, objects, cluster.namespace):
        eventually(lambda: fingerprint in probe(cluster.admin, cluster.namespace).said)
        yield


def our_objects(admin):
    """Our policies and bindings on the server, by kind."""
    found = {}
    for stage, version in (("Mutating", MUTATE[-1]), ("Validating", "v1")):
        for kind in (f"{stage}AdmissionPolicy", f"{stage}AdmissionPolicyBinding"):
            path = collection(kind, api_version=f"admissionregistration.k8s.io/{version}")
            if (response := admin.send("GET", f"{path}/kubectl-pool")).status == 200:
                found[kind] = response.json()
    return found
