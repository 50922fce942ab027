"""One test's share of the control plane: a namespace, a stand-in for the kubelets, and the cleaning up."""

import json
import subprocess
import uuid
from contextlib import ExitStack, suppress

from tests.builders import obj
from tests.e2e.admin import CLUSTER_SCOPED, ApiError, collection, eventually
from tests.e2e.kubelets import running_kubelets
from tests.plugin import ROOT


class Cluster:
    def __init__(self, control_plane, folder):
        self.control_plane = control_plane
        self.admin = control_plane.admin
        self.namespace = self.new_namespace()
        self.kubeconfig = folder / "kubeconfig"
        self.kubeconfig.write_text(json.dumps(control_plane.config(namespace=self.namespace)))
        self._created = []
        self._kubelets = ExitStack()
        self._kubelets.enter_context(running_kubelets(self.admin))

    def new_namespace(self, prefix="test", labels=None):
        created = self.admin.create(obj("Namespace", f"{prefix}-{uuid.uuid4().hex[:8]}", labels=labels))
        return created["metadata"]["name"]

    def create(self, *objects):
        """What is in the namespace `default`, or in none, goes to this test's. Returns the last object."""
        for each in objects:
            metadata = {key: value for key, value in each["metadata"].items() if key != "uid"}
            if each["kind"] not in CLUSTER_SCOPED and metadata.get("namespace", "default") == "default":
                metadata["namespace"] = self.namespace
            self._created.append(self.admin.create(each | {"metadata": metadata}))
        return self._created[-1]

    def define(self, kind, group, *, short_names=(), scale=True, schema=None):
        """A custom kind that takes any fields, unless it has a schema."""
        plural = collection(kind).rpartition("/")[2]
        paths = {"specReplicasPath": ".spec.replicas", "statusReplicasPath": ".status.replicas"}
        version = {
            "name": "v1",
            "served": True,
            "storage": True,
            "schema": {"openAPIV3Schema": schema or {"type": "object", "x-kubernetes-preserve-unknown-fields": True}},
            "subresources": {"scale": paths | {"labelSelectorPath": ".status.selector"}} if scale else {},
        }
        names = {"kind": kind, "plural": plural, "shortNames": list(short_names)}
        spec = {"group": group, "scope": "Namespaced", "names": names, "versions": [version]}
        definition = obj(
            "CustomResourceDefinition", f"{plural}.{group}", api_version="apiextensions.k8s.io/v1", spec=spec
        )
        with suppress(ApiError):  # an earlier test made it; removing one is slow
            self.admin.create(definition)
        eventually(
            lambda: f"{plural}.{group}" in self.kubectl("api-resources", "-o", "name", check=False).stdout.split()
        )

    def user_with(self, *roles, namespaced=()):
        """The flags to act as a new user who has these of the documented roles, everywhere or in this namespace."""
        self.kubectl("apply", "-f", ROOT / "docs" / "rbac.yaml")
        user = f"user-{uuid.uuid4().hex[:8]}"
        for kind, names in (("ClusterRoleBinding", roles), ("RoleBinding", namespaced)):
            for role in names:
                reference = {
                    "apiGroup": "rbac.authorization.k8s.io",
                    "kind": "ClusterRole",
                    "name": f"kubectl-pool-{role}",
                }
                self.create(obj(kind, f"{user}-{role}", roleRef=reference, subjects=[{"kind": "User", "name": user}]))
        eventually(lambda: self.kubectl("auth", "can-i", "list", "pods", "--as", user, check=False).returncode == 0)
        return "--as", user

    def kubectl(self, *args, stdin=None, check=True):
        command = [self.control_plane.bin / "kubectl", f"--kubeconfig={self.kubeconfig}", *map(str, args)]
        env = {"HOME": str(self.kubeconfig.parent)}
        done = subprocess.run(command, input=stdin, capture_output=True, text=True, env=env, timeout=60)
        assert not check or done.returncode == 0, done.stderr
        return done

    def pods(self, app=None):
        return self.admin.list("Pod", self.namespace, labelSelector=f"app={app}" if app else "")

    def await_pods(self, app, count, where=lambda pod: pod["status"]["phase"] == "Running"):
        """Waits until the app has exactly so many pods, all as described."""
        try:
            return eventually(lambda: len(pods := self.pods(app)) == count and all(map(where, pods)) and pods)
        except AssertionError as error:
            error.add_note(self.kubectl("get", "pods,nodes,events", "-o", "wide").stdout)
            raise

    def await_on(self, app, count, nodes):
        return self.await_pods(
            app, count, lambda pod: pod["spec"].get("nodeName") in nodes and pod["status"]["phase"] == "Running"
        )

    def clear(self):
        for each in reversed(self._created):
            self.admin.delete(each)
        self._created.clear()
        for kind in ("Deployment", "ReplicaSet", "Job"):  # kubectl may have made some, which a later `-A` would find
            self.admin.request("DELETE", collection(kind, self.namespace), {"propagationPolicy": "Background"})

        def no_pods_left():
            left = self.admin.list("Pod")
            for pod in left:
                self.admin.delete(pod)
            return not left

        eventually(no_pods_left)

    def close(self):
        self._kubelets.close()
        self.clear()


def is_unschedulable(pod):
    return any(each.get("reason") == "Unschedulable" for each in pod["status"].get("conditions", ()))
