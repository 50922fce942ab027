"""Prints gauges in the text exposition format of Prometheus."""

from collections.abc import Iterable, Mapping
from types import SimpleNamespace
from typing import Any, NamedTuple

from kubectl_pool.core.unknown import UNKNOWN
from kubectl_pool.model.capacity import Amount
from kubectl_pool.model.reports import Report
from kubectl_pool.output.formats.table import cell
from kubectl_pool.text.escaping import printable

Labels = Mapping[str, object]


class Gauge(NamedTuple):
    """A metric, whose name lacks the prefix that all of ours have, and its samples."""

    name: str
    help: str
    samples: Iterable[tuple[Labels, Amount]]


def exposition(command: str, report: Report[Any], gauges: Iterable[Gauge], labels: Labels) -> str:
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


def by_resource(rows: Iterable[tuple[Labels, Mapping[str, Amount]]]) -> list[tuple[Labels, Amount]]:
    """Returns a sample for each resource of each row, with the label `resource` added."""
    return [({**labels, "resource": name}, amount) for labels, amounts in rows for name, amount in amounts.items()]


def _text(value: object) -> str:
    """The format can escape a line break, but no other control character."""
    return "\n".join(map(printable, value.split("\n"))) if isinstance(value, str) else cell(value)
