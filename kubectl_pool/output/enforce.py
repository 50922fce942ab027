"""The output of `enforce`, which is manifests, and the table of the plan to install them."""

from collections.abc import Sequence

from kubectl_pool.core.objects import Json
from kubectl_pool.model.enforce_plan import EnforcePlan, PolicyItem, PolicyOutcome
from kubectl_pool.model.reports import Report
from kubectl_pool.output.formats.structured import as_json, as_yaml
from kubectl_pool.output.formats.style import Style
from kubectl_pool.output.formats.table import field, table
from kubectl_pool.output.formats.views import View
from kubectl_pool.output.outcomes import outcome_column
from kubectl_pool.text.wording import counted, listed

_HEADER = """\
# Compiled from the pool rules by `kubectl pool enforce`. Change the rules, and not this file.
# To turn it all off: kubectl delete api-extensions -l {label}
# If a pool has a queue, then also: kubectl pool admit --force --all
"""


def policy_manifests(objects: Sequence[Json], output: str) -> str:
    if output == "json":
        return as_json({"apiVersion": "v1", "kind": "List", "items": objects})
    [label] = (f"{key}={value}" for key, value in objects[0]["metadata"]["labels"].items())
    return _HEADER.format(label=label) + "".join(f"---\n{as_yaml(each, with_blocks=True)}" for each in objects)


def describe_install(plan: EnforcePlan) -> str | None:
    """Returns what the plan would do, as in "write 2 objects", or None if it would do nothing."""
    deleted = sum(each.outcome is PolicyOutcome.DELETED for each in plan.writes)
    counts = {"write": len(plan.writes) - deleted, "delete": deleted}
    doing = listed([f"{verb} {counted(count, 'object')}" for verb, count in counts.items() if count])
    shutting_out = f" (see the warnings about {counted(plan.shut_out, 'workload')})" if plan.shut_out else ""
    return f"{doing} of the admission policies{shutting_out}" if doing else None


def _text(report: Report[PolicyItem], style: Style) -> str:
    columns = [field("KIND"), field("NAME"), outcome_column(report, style), field("REASON", is_prose=True)]
    return table(columns, report.items, style)


ENFORCE = View("EnforceReport", PolicyItem, _text, lambda item: f"{item.kind.lower()}/{item.name}")
