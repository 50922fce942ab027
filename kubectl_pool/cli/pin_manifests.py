"""From `-f` to edited manifests: printed, shown as a diff, or written back."""

from dataclasses import replace

import click

from kubectl_pool.cli.invocation import Invocation
from kubectl_pool.cli.terminal import say, write
from kubectl_pool.cluster.saved.cluster import SavedCluster
from kubectl_pool.model.pin_plan import Outcome
from kubectl_pool.operations.pin.manifests import edit_manifests, write_manifests
from kubectl_pool.operations.pin.plan import Request
from kubectl_pool.output.formats.views import Style, View
from kubectl_pool.output.manifests import joined, unified_diff

_NEED_A_CLUSTER = ("wait", "here", "pod_only")


def edit_files(run: Invocation, view: View, request: Request) -> int:
    given = run.options
    _check_flags(run)
    saved = run.cluster
    assert isinstance(saved, SavedCluster)
    edited = edit_manifests(given["filenames"], saved, request, replace(run.scope(), namespace=None))
    writes = given["write"] and given["dry_run"] in (None, "none")
    plan = write_manifests(edited) if writes else edited.plan
    report = plan.report(dry_run=not writes)

    if not given["diff"] and (given["write"] or replace(run.style, terminal_width=None) != Style()):
        run.show(view, report, if_empty="Nothing to change")
    else:
        run.warn(report)
        for change in plan.changes:
            if change.outcome in (Outcome.REFUSED, Outcome.FAILED, Outcome.SKIPPED):
                say(f"{change.outcome.lower()}: {change.file}: {change.title}: {change.reason}")
        if given["diff"]:
            write(unified_diff((file.name, file.original, file.text) for file in edited.changed))
        elif len(edited.files) == 1:
            write(file if isinstance(file := edited.files[0], bytes) else file.content)
        else:
            write(joined([file if isinstance(file, bytes) else file.text.encode() for file in edited.files]))
    return 1 if plan.failed or edited.problems else 0


def _check_flags(run: Invocation) -> None:
    given = run.options
    for name in _NEED_A_CLUSTER:
        if given.get(name):
            raise click.UsageError(f"--{name.replace('_', '-')} needs a cluster, so it does not go with -f")
    if given["dry_run"] == "server":
        raise click.UsageError("--dry-run=server needs a cluster, so it does not go with -f")
    if given["write"] and "-" in given["filenames"]:
        raise click.UsageError("--write needs files, not standard input")
    if given["diff"] and (run.style.format or run.style.query):
        raise click.UsageError("give either --diff or an output format, not both")
