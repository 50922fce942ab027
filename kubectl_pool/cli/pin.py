"""What `pin` and `unpin` share once they have a request: they carry it out on the cluster or, with -f, in manifests."""

from dataclasses import replace

import click

from kubectl_pool.cli.consent import Presentation, run_with_consent
from kubectl_pool.cli.flags.pin import RouteFlags
from kubectl_pool.cli.flags.selection import Selection
from kubectl_pool.cli.flags.writing import WriteFlags
from kubectl_pool.cli.invocation import Invocation
from kubectl_pool.cli.terminal import say, write
from kubectl_pool.model.pin_request import PinHere, PinPods, PinRequest
from kubectl_pool.model.refusal import Refusal
from kubectl_pool.operations.pin.manifests import EditedManifests, edit_manifests, write_manifests
from kubectl_pool.operations.pin.operation import PinOperation
from kubectl_pool.operations.pin.wait import WaitOptions
from kubectl_pool.operations.write.sequence import DryRun
from kubectl_pool.output.advice import spelt_out
from kubectl_pool.output.formats.views import View
from kubectl_pool.output.manifests import joined, unified_diff
from kubectl_pool.output.pin import describe_pins
from kubectl_pool.text.wording import counted

_NOTHING = "Nothing to change"


def run_request(
    run: Invocation, view: View, request: PinRequest, selection: Selection, route: RouteFlags, writing: WriteFlags
) -> int:
    """Returns the exit code."""
    if selection.names and (selection.selector or selection.field_selector):
        raise click.UsageError("give either names or a selector, not both")
    if route.filenames:
        _check_manifest_flags(run, request, route, writing)
        scope = replace(selection.scope(lambda: run.saved_cluster.namespace), namespace=None)
        edited = edit_manifests(route.filenames, run.saved_cluster, request, scope)
        return _deliver(run, view, edited, route, writing)
    if route.diff or route.write:
        raise click.UsageError("--diff and --write need -f")
    wait = WaitOptions(route.timeout, run.connection.to_repeat()) if route.wait else None
    operation = PinOperation(request, run.scope(selection), wait)
    return run_with_consent(run, operation, writing, Presentation(view, _NOTHING, describe_pins))


def _deliver(run: Invocation, view: View, edited: EditedManifests, route: RouteFlags, writing: WriteFlags) -> int:
    """Writes the files if that was asked for, and prints a report, a diff or the files themselves."""
    writes = route.write and writing.dry_run is DryRun.NONE
    if writes and edited.changed:
        say(f"about to change {counted(len(edited.changed), 'file')}{run.with_rules}")
    plan = write_manifests(edited) if writes else edited.plan
    report = plan.report(dry_run=not writes)
    if not route.diff and (route.write or not run.style.is_for_people):
        run.show(view, report, if_empty=_NOTHING)
    else:
        run.warn(report)
        for change in plan.changes:
            if isinstance(change.reason, Refusal):
                say(f"{change.outcome.lower()}: {change.file}: {change.title}: {spelt_out(change.reason)}")
        if route.diff:
            write(unified_diff((file.name, file.parts) for file in edited.changed))
        elif len(edited.files) == 1:
            write(file if isinstance(file := edited.files[0], bytes) else file.content)
        else:
            write(joined([file if isinstance(file, bytes) else file.text_for_stream.encode() for file in edited.files]))
    return 1 if plan.failed or edited.problems else 0


def _check_manifest_flags(run: Invocation, request: PinRequest, route: RouteFlags, writing: WriteFlags) -> None:
    need_a_cluster = {
        "--wait": route.wait,
        "--from-pool": request.from_pool,
        "--here": isinstance(request.action, PinHere),
        "--pod-only": isinstance(request.action, PinPods),
        "--dry-run=server": writing.dry_run is DryRun.SERVER,
    }
    for flag, is_given in need_a_cluster.items():
        if is_given:
            raise click.UsageError(f"{flag} needs a cluster, so it does not go with -f")
    if route.write and "-" in route.filenames:
        raise click.UsageError("--write needs files, not standard input")
    if route.diff and (run.style.format or run.style.query):
        raise click.UsageError("give either --diff or an output format, not both")
