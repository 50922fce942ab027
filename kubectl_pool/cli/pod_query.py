"""What `list` and `sort` make of their shared flags."""

from kubectl_pool.cli.invocation import Invocation
from kubectl_pool.engine.reports.pods import PodFilter
from kubectl_pool.operations.read.pods import PodQuery


def pod_query(run: Invocation) -> PodQuery:
    given = run.options
    pod_filter = PodFilter(
        given["pools"], given["standings"], given["nodes"], given["scheduler"], given["active"], given["where"]
    )
    return PodQuery(run.scope(), pod_filter, wide=run.style.format == "wide")
