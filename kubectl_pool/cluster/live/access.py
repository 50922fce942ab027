"""Asks the server who the user is, and what they may do. Every user may ask that, and it changes nothing."""

from contextlib import suppress
from functools import cache

from kubectl_pool.cluster.errors import ApiError
from kubectl_pool.cluster.live.cluster import LiveCluster
from kubectl_pool.cluster.resources import Resource
from kubectl_pool.core.fields import value_at

_SERVICE_ACCOUNT = "system:serviceaccount:"


@cache
def service_account_namespace(cluster: LiveCluster) -> str | None:
    """Returns the namespace of the user if that is a service account."""
    with suppress(ApiError):  # a proxy in front of the server may not let the question through
        answer = cluster.api.write("POST", "/apis/authentication.k8s.io/v1/selfsubjectreviews", {}, {})
        if (user := str(value_at(answer, "status", "userInfo", "username"))).startswith(_SERVICE_ACCOUNT):
            return user.split(":")[2]
    return None


def may(cluster: LiveCluster, verb: str, resource: Resource, namespace: str, name: str = "") -> bool:
    about = {"verb": verb, "group": resource.kind.group, "resource": resource.plural, "namespace": namespace}
    review = {"spec": {"resourceAttributes": about | {"name": name}}}
    answer = cluster.api.write("POST", "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews", review, {})
    return value_at(answer, "status", "allowed") is True
