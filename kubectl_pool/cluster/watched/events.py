"""Reads the events of one watch. This is the only module of the command line that imports `kubernetes`."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import msgspec
import urllib3

from kubectl_pool.cluster.connection.api import Api
from kubectl_pool.cluster.connection.transport import root_cause
from kubectl_pool.cluster.decoding import pruned_type
from kubectl_pool.cluster.errors import ClusterError
from kubectl_pool.cluster.live.reading import ListQuery, complete_items
from kubectl_pool.cluster.resources import Resource

# The server is asked to end each watch soon, so that a connection which has died in silence shows soon too.
_WATCH_SECONDS = 20
_GRACE_SECONDS = 5


class MustListAgainError(ClusterError):
    """Events may have been lost, so the objects must be listed again."""


class Event(NamedTuple):
    """One change, or a bookmark that only tells how far the watch has come."""

    version: str
    obj: Any = None
    is_deleted: bool = False


def events(
    api: Api, resource: Resource, query: ListQuery, version: str, on_open: Callable[[], None]
) -> Iterator[Event]:
    """Yields the changes after a resourceVersion, with the query's fields, until the server ends the watch."""
    # The import takes longer than a small command does, so only a run that watches pays for it.
    from kubernetes.client.exceptions import ApiException
    from kubernetes.watch import Watch

    def request(timeout_seconds: int, **_: object) -> Any:
        options = {"resourceVersion": version, "timeoutSeconds": str(timeout_seconds), "allowWatchBookmarks": "true"}
        parameters, accept = {**query.parameters, "watch": "true", **options}, query.accept("PartialObjectMetadata")
        response = api.open_stream(resource.path(query.namespace), parameters, accept, timeout_seconds + _GRACE_SECONDS)
        on_open()
        return response

    shape = pruned_type(resource.kind, query.fields)
    try:
        for event in Watch().stream(request, timeout_seconds=_WATCH_SECONDS):
            latest = event["object"]["metadata"]["resourceVersion"]
            if event["type"] == "BOOKMARK":
                yield Event(latest)
            else:
                complete_items([obj := msgspec.convert(event["object"], shape)], resource)
                yield Event(latest, obj, event["type"] == "DELETED")
    except ApiException as error:
        raise MustListAgainError(f"the server ended the watch: {error.reason}") from None
    except (ValueError, LookupError, TypeError):
        raise MustListAgainError("the server sent an event that can't be read") from None
    except urllib3.exceptions.HTTPError as error:
        raise ClusterError(f"the watch was cut off: {root_cause(error)}") from None
