"""The command `snapshot`."""

import zlib
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Any

from kubectl_pool.cluster.saved.redaction import Redaction
from kubectl_pool.cluster.saved.snapshot_writer import SnapshotWriter
from kubectl_pool.cluster.source import Cluster
from kubectl_pool.core.fields import FieldPath, annotation_path
from kubectl_pool.core.workloads.template_paths import path_text
from kubectl_pool.files.atomic import write_atomically
from kubectl_pool.model.messages import Hint, Message
from kubectl_pool.model.reports import Report
from kubectl_pool.model.rules import RuleSet, workload_kinds_of
from kubectl_pool.model.saved_fields import SavedFields

_GZIP_CONTAINER = 16 + zlib.MAX_WBITS


def save(
    cluster: Cluster,
    destination: str | Callable[[bytes], object],
    *,
    gzipped: bool,
    include_sensitive: bool,
    rules: RuleSet | None = None,
) -> tuple[int, Report[Any]]:
    """Saves the cluster, and returns the number of objects and a report of what could not be read, and of the rules.

    `destination` is the name of a file, which appears only once it is complete, or a function that takes each piece.
    """
    read_by_rules = rules.pod_fields_read() if rules else set()
    redaction = None if include_sensitive else Redaction(read_by_rules)
    writer = SnapshotWriter(cluster, workload_kinds_of(rules), redaction)
    chunks = _gzipped(writer.chunks()) if gzipped else writer.chunks()
    if isinstance(destination, str):
        write_atomically(destination, chunks, private=True)
    else:
        for chunk in chunks:
            destination(chunk)
    return writer.objects, Report([], writer.unreadable, [*_warnings(read_by_rules, redaction, writer)])


def _warnings(read: Collection[FieldPath], redaction: Redaction | None, writer: SnapshotWriter) -> Iterator[Message]:
    """Yields what the rules have brought into the snapshot, and what they read and it still lacks."""
    if not redaction:
        return
    saved = SavedFields(omitted=frozenset(writer.omitted_from_pods))
    # An annotation is named by its key, but a field such as `env.value` is saved for every item of its list.
    if added := [path_text(path) for path in redaction.added if path != annotation_path(path[-1])]:
        yield Message(f"the rules read {', '.join(added)}, so the snapshot holds that of every pod")
    for path in sorted(filter(saved.missing, read)):
        text = f"the rules read all of {path_text(path) or 'a pod'}, which is not saved whole, so they will be unknown"
        yield Message(text, Hint.SAVE_SENSITIVE_FIELDS)


def _gzipped(chunks: Iterable[bytes]) -> Iterator[bytes]:
    packer = zlib.compressobj(wbits=_GZIP_CONTAINER)
    yield from map(packer.compress, chunks)
    yield packer.flush()
