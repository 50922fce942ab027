"""`pin -f` and `unpin -f`, which apply the same plan to manifests in place of a cluster."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from kubectl_pool.cluster.saved.cluster import SavedCluster
from kubectl_pool.core import kinds
from kubectl_pool.core.errors import NotFoundError
from kubectl_pool.core.fields import DECLARED
from kubectl_pool.core.kinds import GroupKind, kind_of
from kubectl_pool.core.metadata import name_of, namespace_of
from kubectl_pool.core.objects import Workload
from kubectl_pool.core.templates import template_of, template_spec
from kubectl_pool.core.unknown import UNKNOWN
from kubectl_pool.engine.pin.plan import planner_for, want_for_request
from kubectl_pool.engine.pin.subjects import manifest_subject
from kubectl_pool.engine.pin.target_checks import TargetChecks
from kubectl_pool.engine.pin_spec.spec import without_pin
from kubectl_pool.files.errors import FileFormatError, FileWriteError
from kubectl_pool.files.finding import read_files
from kubectl_pool.files.lists import DocumentPath
from kubectl_pool.manifests.document import Document
from kubectl_pool.manifests.file import Manifest
from kubectl_pool.manifests.tree import UneditableError
from kubectl_pool.model.messages import Message
from kubectl_pool.model.pin_plan import Change, Outcome, PinPlan
from kubectl_pool.model.pin_record import record_of
from kubectl_pool.model.pin_request import PinPods, PinRequest
from kubectl_pool.model.refusal import Refusal, RefusalCode
from kubectl_pool.model.snapshot import Listing, Snapshot, Unreadable
from kubectl_pool.operations.read.reader import SnapshotReader
from kubectl_pool.operations.read.scope import Scope


class _FoundObject(NamedTuple):
    document: Document
    at: DocumentPath
    workload: Workload


@dataclass
class EditedManifests:
    """The files that the user named, with their edits, which have not been written yet."""

    files: list[Manifest | bytes] = field(default_factory=list)
    """The files in order. One that can't be parsed is kept as its bytes."""
    problems: list[str] = field(default_factory=list)
    plan: PinPlan = field(default_factory=lambda: PinPlan([]))

    @property
    def changed(self) -> list[Manifest]:
        return [file for file in self.files if isinstance(file, Manifest) and file.text != file.original]


def edit_manifests(paths: Sequence[str], saved: SavedCluster, request: PinRequest, scope: Scope) -> EditedManifests:
    """Edits the manifests in memory. `saved` is what any snapshots tell of the cluster, which may be nothing."""
    assert not isinstance(request.action, PinPods)
    edited, in_files = EditedManifests(), SavedCluster([], saved.namespace)
    found = list(_read(paths, edited, in_files))
    named = {(in_files.resolve(name.type).kind, name.name) for name in scope.names}
    if missing := named - {_key(each.workload) for each in found}:
        raise NotFoundError("{}/{} is not a workload in these files".format(*min(missing)))
    is_selected = scope.predicate()
    found = [each for each in found if is_selected(each.workload)]

    planner = planner_for(request, _snapshot(saved, in_files, request))
    checks = TargetChecks(planner, force=request.force)
    copies = Counter(_key(each.workload) for each in found)
    changes = []
    for each in found:
        if not named or _key(each.workload) in named:
            subject = manifest_subject(each.workload, named=bool(named), has_twin=copies[_key(each.workload)] > 1)
            for change in map(checks.checked_without_pods, planner.changes(request.action, [subject])):
                changes.append(_edit(each, replace(change, file=each.document.file, restarts=UNKNOWN)))
    plan = PinPlan(changes, warnings=[*map(Message, edited.problems), *planner.membership.warnings.messages()])
    edited.plan = replace(plan, unreadable=planner.membership.snapshot.unreadable) if plan.failed else plan
    return edited


def _key(workload: Workload) -> tuple[GroupKind, str]:
    return kind_of(workload), name_of(workload)


def write_manifests(edited: EditedManifests) -> PinPlan:
    """Writes each changed file, and returns the plan with the changes in files that could not be written as Failed."""
    failures = {}
    for file in edited.changed:
        try:
            file.write()
        except FileWriteError as error:
            failures[file.name] = Refusal(RefusalCode.WRITE_FAILED, f"not changed: {error}")
    changes = [
        replace(change, outcome=Outcome.FAILED, reason=failures[change.file])
        if change.writes and change.file in failures
        else change
        for change in edited.plan.changes
    ]
    return replace(edited.plan, changes=changes)


def _read(paths: Sequence[str], edited: EditedManifests, in_files: SavedCluster) -> Iterator[_FoundObject]:
    files = {file.identity: file for path in paths for file in read_files(path, limit=-1)}
    if not files:
        raise NotFoundError(f"no .yaml, .yml or .json file in {', '.join(paths)}")
    for file in files.values():
        try:
            manifest = Manifest(file.name, file.content)
            found = [_FoundObject(document, *each) for document in manifest.documents for each in document.objects()]
            found = [
                each for each in found if template_of(each.workload) or kind_of(each.workload) in _READ_BY_MATCHERS
            ]
            for each in found:
                metadata = each.workload["metadata"]
                metadata.setdefault("name", str(metadata.get("generateName", "")))
                metadata["namespace"] = metadata.get("namespace") or in_files.namespace
                in_files.add(file.name, each.workload)
        except FileFormatError as error:
            edited.files.append(file.content)
            edited.problems.append(f"{error}; the file is left alone")
        else:
            edited.files.append(manifest)
            yield from (each for each in found if template_of(each.workload) or kind_of(each.workload) == kinds.POD)


_READ_BY_MATCHERS = (kinds.POD, kinds.SERVICE, kinds.NAMESPACE, kinds.PRIORITY_CLASS, kinds.LIMIT_RANGE)


def _snapshot(saved: SavedCluster, in_files: SavedCluster, request: PinRequest) -> Snapshot:
    """Merges the objects in the files into the saved cluster. Their absence from the files proves nothing."""
    readers = SnapshotReader(saved, None), SnapshotReader(in_files, None)
    for reader in readers:
        want_for_request(reader, request)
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


def _edit(found: _FoundObject, change: Change) -> Change:
    """Makes the change in the text. A pin is first removed and then made, so its record describes unpinned text."""
    if not change.writes:
        return change
    assert change.record
    document, spec, before = found.document, template_spec(found.workload), found.document.text
    try:
        if old := record_of(found.workload):
            document.unpin(found.at, without_pin(spec, old), old)
        if change.outcome is Outcome.PINNED:
            document.pin(found.at, change.spec or spec, change.record)
    except UneditableError as error:
        document.text = before
        return replace(change, outcome=Outcome.REFUSED, reason=Refusal(RefusalCode.UNEDITABLE, str(error)))
    return change
