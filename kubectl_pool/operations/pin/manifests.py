"""`pin -f` and `unpin -f`: the same rules, applied to manifests."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from kubectl_pool.cluster.saved.cluster import SavedCluster
from kubectl_pool.core import kinds
from kubectl_pool.core.errors import NotFoundError, PoolError
from kubectl_pool.core.fields import DECLARED
from kubectl_pool.core.kinds import GroupKind, kind_of
from kubectl_pool.core.metadata import name_of, namespace_of
from kubectl_pool.core.objects import Workload
from kubectl_pool.core.templates import template_of, template_spec
from kubectl_pool.engine.pin.subjects import manifest_subject
from kubectl_pool.engine.pin.target_checks import TargetChecks
from kubectl_pool.engine.pin_spec.spec import without_pin
from kubectl_pool.files.finding import read_files
from kubectl_pool.files.lists import DocumentPath
from kubectl_pool.manifests.document import Document
from kubectl_pool.manifests.file import Manifest
from kubectl_pool.model.pin_plan import Change, Outcome, Plan
from kubectl_pool.model.pin_record import record_of
from kubectl_pool.model.reports import UNKNOWN
from kubectl_pool.model.snapshot import Listing, Snapshot, Unreadable
from kubectl_pool.operations.pin.plan import PinRequest, Request, pinning_for, selection
from kubectl_pool.operations.read.reader import SnapshotReader
from kubectl_pool.operations.read.scope import Scope


class _Found(NamedTuple):
    document: Document
    at: DocumentPath
    workload: Workload


@dataclass
class Edited:
    files: list[Manifest | bytes] = field(default_factory=list)
    """In order. One that can't be parsed stays bytes."""
    problems: list[str] = field(default_factory=list)
    plan: Plan = field(default_factory=lambda: Plan([]))

    @property
    def changed(self) -> list[Manifest]:
        return [file for file in self.files if isinstance(file, Manifest) and file.text != file.original]


def edit_manifests(paths: Sequence[str], saved: SavedCluster, request: Request, scope: Scope) -> Edited:
    """In memory only. `saved` is whatever `--snapshot` tells of the cluster, which may be nothing."""
    edited, in_files = Edited(), SavedCluster([], saved.namespace)
    found = list(_read(paths, edited, in_files))
    named = {(in_files.resolve(name.type).kind, name.name) for name in scope.names}
    if missing := named - {_key(each.workload) for each in found}:
        raise NotFoundError("{}/{} is not a workload in these files".format(*min(missing)))
    is_selected = selection(scope)
    found = [each for each in found if is_selected(each.workload)]

    pinning = pinning_for(request, _snapshot(saved, in_files, request))
    checks = TargetChecks(pinning, force=isinstance(request, PinRequest) and request.force)
    copies = Counter(_key(each.workload) for each in found)
    changes = []
    for each in found:
        if not named or _key(each.workload) in named:
            subject = manifest_subject(each.workload, named=bool(named), has_twin=copies[_key(each.workload)] > 1)
            for change in map(checks.checked_without_pods, request.decide(pinning, [subject])):
                changes.append(_edit(each, replace(change, file=each.document.file, restarts=UNKNOWN)))
    plan = Plan(changes, warnings=[*edited.problems, *pinning.membership.warnings.messages()])
    edited.plan = replace(plan, unreadable=pinning.membership.snapshot.unreadable) if plan.failed else plan
    return edited


def _key(workload: Workload) -> tuple[GroupKind, str]:
    return kind_of(workload), name_of(workload)


def write_manifests(edited: Edited) -> Plan:
    failures = {}
    for file in edited.changed:
        try:
            file.write()
        except PoolError as error:
            failures[file.name] = f"not changed: {error}"
    changes = [
        replace(change, outcome=Outcome.FAILED, reason=failures[change.file])
        if change.writes and change.file in failures
        else change
        for change in edited.plan.changes
    ]
    return replace(edited.plan, changes=changes)


def _read(paths: Sequence[str], edited: Edited, in_files: SavedCluster) -> Iterator[_Found]:
    files = {file.identity: file for path in paths for file in read_files(path, limit=-1)}
    if not files:
        raise NotFoundError(f"no .yaml, .yml or .json file in {', '.join(paths)}")
    for file in files.values():
        try:
            manifest = Manifest(file.name, file.content)
            found = [_Found(document, *each) for document in manifest.documents for each in document.objects()]
            found = [each for each in found if template_of(each.workload) or kind_of(each.workload) in _CONSULTED]
            for each in found:
                metadata = each.workload["metadata"]
                metadata.setdefault("name", str(metadata.get("generateName", "")))
                metadata["namespace"] = metadata.get("namespace") or in_files.namespace
                in_files.add(file.name, each.workload)
        except PoolError as error:
            edited.files.append(file.content)
            edited.problems.append(f"{error}; the file is left alone")
        else:
            edited.files.append(manifest)
            yield from (each for each in found if template_of(each.workload) or kind_of(each.workload) == kinds.POD)


_CONSULTED = (kinds.POD, kinds.SERVICE, kinds.NAMESPACE, kinds.PRIORITY_CLASS, kinds.LIMIT_RANGE)


def _snapshot(saved: SavedCluster, in_files: SavedCluster, request: Request) -> Snapshot:
    """The files win over the saved cluster, but never prove that an object does not exist."""
    readers = SnapshotReader(saved, None), SnapshotReader(in_files, None)
    for reader in readers:
        request.want(reader)
    for kind in in_files.kinds:
        readers[1].want(kind, DECLARED)
    cluster, files = (reader.read() for reader in readers)
    listings = {}
    for kind in {*cluster.listings, *files.listings} - {kinds.POD}:
        newest = {(namespace_of(obj), name_of(obj)): obj for obj in (*cluster.of(kind).items, *files.of(kind).items)}
        unreadable = cluster.of(kind).unreadable if kind in (kinds.SERVICE, kinds.NAMESPACE) else None
        unreadable = unreadable and Unreadable(
            unreadable.resource, "only those in the files are known; --snapshot can supply the cluster's"
        )
        listings[kind] = Listing(list(newest.values()), cluster.of(kind).namespaces, unreadable)
    return Snapshot(listings, {**cluster.types, **files.types})


def _edit(found: _Found, change: Change) -> Change:
    """A new pin is an unpin and then a pin, so that the record always describes the unpinned text."""
    if not change.writes:
        return change
    assert change.record
    document, spec, before = found.document, template_spec(found.workload), found.document.text
    try:
        if old := record_of(found.workload):
            document.unpin(found.at, without_pin(spec, old), old)
        if change.outcome is Outcome.PINNED:
            document.pin(found.at, change.spec or spec, change.record)
    except PoolError as error:
        document.text = before
        return replace(change, outcome=Outcome.REFUSED, reason=str(error))
    return change
