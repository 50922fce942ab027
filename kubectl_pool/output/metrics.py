"""The metrics of `status` and `usage`, for Prometheus. Dashboards depend on these names, which docs/teams.md lists."""

from collections.abc import Iterable, Iterator, Mapping
from types import SimpleNamespace
from typing import Any, NamedTuple

from kubectl_pool.core.unknown import UNKNOWN
from kubectl_pool.model.capacity import Amount, PoolItem
from kubectl_pool.model.reports import Report
from kubectl_pool.model.usage import Grouping, UsageItem
from kubectl_pool.output.formats.table import cell
from kubectl_pool.text.escaping import printable

_UNITS = "in cores, bytes or units."
_POOL_COUNTS = {
    "nodes": "The nodes of the pool.",
    "cordoned_nodes": "The nodes of the pool that are cordoned or are being removed.",
    "not_ready_nodes": "The nodes of the pool that are not ready.",
    "waiting_pods": "The pods that wait for the pool.",
}
_POOL_AMOUNTS = {
    "allocatable": "What the pool's nodes have",
    "own": "What the pool's own pods hold of it",
    "lent": "What the pods of other pools hold of it",
    "unclaimed": "What pods with no home hold of it",
    "system": "What System pods hold of it",
    "free": "What no pod holds of it",
    "borrowed": "What the pool's pods hold elsewhere",
    "waiting": "What the pool's waiting pods ask for",
    "cordoned": "What is free on its cordoned nodes",
    "not_ready": "What is free on its nodes that are not ready",
}
_GROUP_AMOUNTS = {
    "requests": "What the {}'s pods hold of the pool",
    "waiting": "What the {}'s pods that wait for the pool ask for",
    "guaranteed": "What the {} is guaranteed of the pool",
    "limit": "The most that the {} may hold of the pool",
}


Labels = Mapping[str, object]


class Gauge(NamedTuple):
    """A metric, whose name lacks the prefix that all of ours have, and its samples."""

    name: str
    help: str
    samples: Iterable[tuple[Labels, Amount]]


def status_metrics(report: Report[PoolItem]) -> str:
    return _exposition("status", report, _status_gauges(report), {})


def usage_metrics(grouping: Grouping, report: Report[UsageItem]) -> str:
    """The label `by` lets the files of several groupings stand side by side."""
    return _exposition("usage", report, _usage_gauges(report), {"by": str(grouping)})


def _status_gauges(report: Report[PoolItem]) -> Iterator[Gauge]:
    pools = [({"pool": item.pool}, item) for item in report.items]
    for name, text in _POOL_COUNTS.items():
        yield Gauge(name, text, [(labels, getattr(item, name)) for labels, item in pools])
    for name, text in _POOL_AMOUNTS.items():
        rows = ((labels, {key: getattr(use, name) for key, use in item.resources.items()}) for labels, item in pools)
        yield Gauge(name, f"{text}, {_UNITS}", _by_resource(rows))
    teams = [({**labels, "team": use.team}, use) for labels, item in pools for use in item.teams or ()]
    elsewhere = {"waiting_elsewhere": "What the {}'s waiting pods with another home, or none, ask for"}
    for name, text in (_GROUP_AMOUNTS | elsewhere).items():
        samples = _by_resource((labels, getattr(use, name)) for labels, use in teams)
        yield Gauge(f"team_{name}", f"{text.format('team')}, {_UNITS}", samples)


def _usage_gauges(report: Report[UsageItem]) -> Iterator[Gauge]:
    groups = [({"pool": item.pool, "group": item.group}, item) for item in report.items]
    yield Gauge("usage_pods", "The group's pods on the pool.", [(labels, item.pods) for labels, item in groups])
    waiting = [(labels, item.waiting_pods) for labels, item in groups]
    yield Gauge("usage_waiting_pods", "The group's pods that wait for the pool.", waiting)
    for name, text in _GROUP_AMOUNTS.items():
        samples = _by_resource((labels, getattr(item, name) or {}) for labels, item in groups)
        yield Gauge(f"usage_{name}", f"{text.format('group')}, {_UNITS}", samples)


def _exposition(command: str, report: Report[Any], gauges: Iterable[Gauge], labels: Labels) -> str:
    """Returns the gauges and two about the report itself, all with these labels too. An unknown amount has no sample.

    No sample has a timestamp, since the textfile collector refuses a file that has any.
    """
    from prometheus_client import Metric, generate_latest  # only this format should pay for the import

    about = [
        Gauge(f"{command}_timestamp_seconds", "When the cluster was read.", [({}, int(report.time.timestamp()))]),
        Gauge(f"{command}_partial", "1 if something could not be read.", [({}, int(bool(report.unreadable)))]),
    ]
    metrics = []
    for gauge in (*about, *gauges):
        metric = Metric(f"kubectl_pool_{gauge.name}", gauge.help, "gauge")
        for own, value in gauge.samples:
            if value is not UNKNOWN:
                metric.add_sample(metric.name, {name: _text(each) for name, each in {**labels, **own}.items()}, value)
        metrics += [metric] if metric.samples else []
    return generate_latest(SimpleNamespace(collect=lambda: metrics)).decode()


def _by_resource(rows: Iterable[tuple[Labels, Mapping[str, Amount]]]) -> list[tuple[Labels, Amount]]:
    """Returns a sample for each resource of each row, with the label `resource` added."""
    return [({**labels, "resource": name}, amount) for labels, amounts in rows for name, amount in amounts.items()]


def _text(value: object) -> str:
    """The format can escape a line break, but no other control character."""
    return "\n".join(map(printable, value.split("\n"))) if isinstance(value, str) else cell(value)
