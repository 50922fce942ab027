"""The command `snapshot`."""

import zlib
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Any

from kubectl_pool.cluster.saved.snapshot_writer import SnapshotWriter
from kubectl_pool.cluster.source import Cluster
from kubectl_pool.core.kinds import GroupKind
from kubectl_pool.files.atomic import write_atomically
from kubectl_pool.model.reports import Report

_GZIP_CONTAINER = 16 + zlib.MAX_WBITS


def save(
    cluster: Cluster,
    destination: str | Callable[[bytes], object],
    *,
    gzipped: bool,
    include_sensitive: bool,
    more_kinds: Collection[GroupKind] = (),
) -> tuple[int, Report[Any]]:
    """Saves the cluster, and returns the number of objects and a report of what could not be read.

    `destination` is the name of a file, which appears only once it is complete, or a function that takes each piece.
    """
    writer = SnapshotWriter(cluster, include_sensitive=include_sensitive, more_kinds=more_kinds)
    chunks = _gzipped(writer.chunks()) if gzipped else writer.chunks()
    if isinstance(destination, str):
        write_atomically(destination, chunks)
    else:
        for chunk in chunks:
            destination(chunk)
    return writer.objects, Report([], writer.unreadable)


def _gzipped(chunks: Iterable[bytes]) -> Iterator[bytes]:
    packer = zlib.compressobj(wbits=_GZIP_CONTAINER)
    yield from map(packer.compress, chunks)
    yield packer.flush()
