"""Runs a reading command again whenever the cluster changes."""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from kubectl_pool.cluster.connection.entries import KubeconfigError
from kubectl_pool.cluster.errors import ClusterError
from kubectl_pool.cluster.live.cluster import LiveCluster
from kubectl_pool.cluster.source import Cluster
from kubectl_pool.cluster.watched.cluster import WatchedCluster
from kubectl_pool.model.messages import Message
from kubectl_pool.model.reports import Report

INTERVAL_SECONDS = 1.0


def reports(live: LiveCluster, make_report: Callable[[Cluster], Report[Any]]) -> Iterator[Report[Any] | None]:
    """Yields a report at once, and then another whenever that may differ, for ever.

    In a second without a change it yields None, so that the caller can attend to other things.
    """
    cluster = WatchedCluster(live)
    started, report, failure = time.monotonic(), make_report(cluster), ""
    is_new, last_notes = True, list[str]()
    while True:
        notes = _notes(cluster, failure)
        if is_new or notes != last_notes:
            yield replace(report, warnings=[*map(Message, notes), *report.warnings])
        else:
            yield None
        last_notes = notes
        # Making reports no more often than they may be shown spares the processor.
        time.sleep(max(0, started + INTERVAL_SECONDS - time.monotonic()))
        if is_new := cluster.changed.wait(INTERVAL_SECONDS) or bool(failure):
            cluster.changed.clear()
            started = time.monotonic()
            try:
                report, failure = make_report(cluster), ""
                cluster.stop_unused()
            except (
                ClusterError,
                KubeconfigError,
            ) as error:  # the change called for a kind that had not been needed until now
                failure = f"stale: the report can't be brought up to date: {error}"


def _notes(cluster: WatchedCluster, failure: str) -> list[str]:
    notes = [*filter(None, [failure]), *cluster.staleness_warnings()]
    if polled := cluster.polled():
        notes.append(f"you may not watch {', '.join(polled)}, so changes show late: they are listed again and again")
    return notes
