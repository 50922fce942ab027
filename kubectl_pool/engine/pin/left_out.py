"""Notes the checks that were left out because a narrow role or a dump lacks what they read."""

from kubectl_pool.core.kinds import GroupKind
from kubectl_pool.engine.pools.warnings import Warnings
from kubectl_pool.model.snapshot import Snapshot, Unreadable


class LeftOutChecks:
    """Collects what checks went without, so that a plan says so once. That changes no verdict and no exit code."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._missing: dict[str, Unreadable | None] = {}

    def note(self, what: str) -> None:
        self._missing[what] = None

    def note_if_unread(self, kind: GroupKind, namespace: str) -> None:
        listing = self._snapshot.of(kind)
        if listing.unreadable and listing.is_optional and not (listing.covers(namespace) or listing.get(namespace)):
            self._missing[listing.unreadable.resource] = listing.unreadable

    def add_note_to(self, warnings: Warnings) -> None:
        if self._missing:
            text = f"some checks were left out, for lack of {', '.join(sorted(self._missing))}"
            warnings.add_unread(text, self._missing.values())
