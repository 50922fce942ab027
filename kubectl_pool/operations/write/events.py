"""Records what a run does as Events, on the objects and on the workloads above them."""

from collections.abc import Iterable

from kubectl_pool.cluster.live.writer import Writer
from kubectl_pool.core.errors import PoolError
from kubectl_pool.core.metadata import namespace_of
from kubectl_pool.core.objects import Object, OwnerReference
from kubectl_pool.model.messages import Message


class Events:
    """The Events of one run. It goes on without them, so a failure is only a warning."""

    def __init__(self, writer: Writer, command: str) -> None:
        """`command` is how the Events name the run."""
        self._writer, self._command = writer, command
        self.warnings: list[Message] = []

    def record(self, objects: Iterable[Object], reason: str, message: str, *, is_warning: bool = False) -> None:
        try:
            for obj in objects:
                self._writer.record_event(obj, reason, f"{message}, by {self._command}", is_warning=is_warning)
        except PoolError as error:
            self.warnings = self.warnings or [Message(f"can't record events: {error}")]


def owners_as_objects(obj: Object, owners: Iterable[OwnerReference]) -> list[Object]:
    """Returns as much of each of the object's owners as an Event names."""
    return [
        {
            "apiVersion": owner["apiVersion"],
            "kind": owner["kind"],
            "metadata": {"namespace": namespace_of(obj), "name": owner["name"], "uid": owner["uid"]},
        }
        for owner in owners
    ]
