"""The library's listers for a program that already has an `ApiClient` of the `kubernetes` package."""

from collections.abc import Mapping
from functools import partial
from typing import Any, TypeVar

from kubernetes.client import ApiClient

from kubectl_pool.cluster.connection.api import JSON, OnHead, decoded, status_message
from kubectl_pool.cluster.errors import ApiError
from kubectl_pool.cluster.live.reading import ApiReader
from kubectl_pool.core import SharedLister, WorkloadSource, kinds
from kubectl_pool.core.fields import WHOLE

__all__ = ["shared_lister", "workload_source"]

T = TypeVar("T")


def shared_lister(api_client: ApiClient) -> SharedLister:
    """Returns listers of the nodes, and of the pods of all namespaces. Each list reads the cluster anew."""
    reader = ApiReader(_ClientReads(api_client))

    def whole_objects(kind: kinds.GroupKind) -> list[Any]:
        return [obj for page in reader.pages(kind, WHOLE, list) for obj in page]

    return SharedLister(partial(whole_objects, kinds.NODE), partial(whole_objects, kinds.POD))


def workload_source(api_client: ApiClient) -> WorkloadSource:
    """Returns the source with which `pods_of_workload` reads workloads of any kind, custom ones included."""
    return ApiReader(_ClientReads(api_client))


class _ClientReads:
    """Sends our reads through the caller's client, with its address, credentials and retries."""

    def __init__(self, client: ApiClient) -> None:
        self._client = client

    def get(
        self,
        path: str,
        shape: type[T],
        query: Mapping[str, str] = {},
        accept: str = JSON,
        on_head: OnHead | None = None,
    ) -> T:
        request = self._client.param_serialize(
            "GET", path, query_params=[*query.items()], header_params={"Accept": accept}, auth_settings=["BearerToken"]
        )
        response = self._client.call_api(*request)
        content = response.read()
        if response.status != 200:
            answer = f"the server answered GET {path} with {response.status} {response.reason}"
            raise ApiError(response.status, ": ".join(filter(None, [answer, status_message(content)])))
        return decoded(content, shape, f"the server did not answer {path}")
