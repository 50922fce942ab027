"""The real API server, with the policies of `enforce`, decides as the engine does.

What is expected comes from the engine's homes, standings and pins, on nodes with every combination of labels. It does
not come from the code that works out the policies' terms.
"""

import os
from collections import Counter
from contextlib import suppress
from dataclasses import replace

import pytest

from kubectl_pool.core.kinds import GroupKind
from kubectl_pool.core.nodes.listers import NodeInfo
from kubectl_pool.core.pods.node_affinity import AffinityConflictError, NodeTerms, required_terms
from kubectl_pool.core.quantities import nanos
from kubectl_pool.engine.admission.decisions import PolicyDecisions, Reach
from kubectl_pool.engine.fit.node_filters import NodeSelectionFilter
from kubectl_pool.engine.pin.targets import PinTargets
from kubectl_pool.engine.pin_spec.admission_additions import spec_before_admission
from kubectl_pool.engine.pin_spec.spec import with_pin
from kubectl_pool.engine.pools.cluster_view import ClusterView
from kubectl_pool.engine.pools.pin_policies import PinPolicies
from kubectl_pool.model.enforcement import EnforceOptions
from kubectl_pool.model.pin_record import PinRecord
from kubectl_pool.model.rules import PinPolicy
from tests.builders import PREFERRED, cluster_view, obj
from tests.e2e.admin import ApiError, eventually
from tests.e2e.enforcing import MUTATE, at_work, needs_mutating_policies, try_pod
from tests.e2e.random_admission import CLASS, GATE, NAMESPACES, NODES, Draws, owners
from tests.field_guard import forbid_unfetched_fields
from tests.plugin import ForkedPlugin

FIRST_SEED = int(os.environ.get("ADMISSION_SEED", 0))
SEEDS_AT_ONCE, PODS = 10, 50
INFOS = [NodeInfo(each) for each in NODES]
TYPES = {
    "deploy": GroupKind("apps", "Deployment"),
    "sts": GroupKind("apps", "StatefulSet"),
    "rs": GroupKind("apps", "ReplicaSet"),
    "job": GroupKind("batch", "Job"),
    "statefulset.apps.kruise.io": GroupKind("apps.kruise.io", "StatefulSet"),
}


def selected(pod):
    selection = NodeSelectionFilter(pod)
    return {info.name for info in INFOS if not any(selection.by_labels(info))}


class Case:
    """One set of rules, whose policies are installed beside those of others, each for the pods with its label."""

    def __init__(self, seed, plugin):
        self.draws, self.name = Draws(seed), f"seed-{seed}"
        while True:  # `enforce` refuses a pin to a pool that can have no node, as `pin` does
            plugin.rules(*(rules := self.draws.rules()))
            if (result := plugin.json("enforce", *MUTATE, code=None)).code == 0:
                break
            assert all("can have no node" in line for line in result.err.splitlines()[1:]), result.err
        self.objects = [*self._bound(result.items, "mutate"), *self._bound(plugin.json("enforce").items, "validate")]
        namespaces = [obj("Namespace", name, labels=labels) for name, labels in NAMESPACES.items()]
        around = [*NODES, *namespaces, *(owner for name in (*NAMESPACES, "kube-system") for owner in owners(name))]
        read = cluster_view(plugin.folder, rules, [*around, obj("Namespace", "kube-system")])
        self.engine = ClusterView(read.rules, replace(read.snapshot, types=TYPES))

    def _bound(self, objects, mode):
        for each in objects:
            each["metadata"]["name"] = f"{self.name}-{mode}"
            if each["kind"].endswith("Binding"):
                each["spec"] |= {"policyName": each["metadata"]["name"]}
                each["spec"] |= {"matchResources": {"objectSelector": {"matchLabels": self.labels(mode)}}}
        return objects

    def labels(self, mode):
        return {"case": f"{self.name}-{mode}"}

    def send(self, admin, pod, mode):
        answer = try_pod(
            admin, pod | {"metadata": pod["metadata"] | {"labels": pod["metadata"]["labels"] | self.labels(mode)}}
        )
        assert answer.pod and "resulted in error" not in answer.said and "failed expression" not in answer.said, (
            answer.said
        )
        return answer

    def rules_for(self, pod):
        """Its home and its PinPolicy, or None if it is let be."""
        is_critical = pod["spec"].get("priority", 0) >= 2_000_000_000
        if self.engine.rules.kinds.is_system(pod) or is_critical or pod["metadata"]["namespace"] == "kube-system":
            return None
        chosen = PinPolicies(self.engine).matching(pod).chosen()
        return self.engine.home(pod), chosen.pin if isinstance(chosen, PinPolicy) else None

    def allowed(self, pod, home, pin, *, mutate):
        def is_allowed(name):
            host = self.engine.pool_of_node(name)
            is_closed = mutate and home is None and host and self.engine.rules.pools[host].lend_to is not None
            is_pinned_away = (
                pin and pin.mode == "Required" and not (host == pin.pool if pin.pool else name in pin.nodes)
            )
            return not (is_closed or is_pinned_away or self.engine.standing_on(pod, home, host) == "Trespassing")

        return {info.name for info in INFOS if is_allowed(info.name)}

    def must_wait(self, pod, pools):
        """Whether it may want what one of the pools queues."""
        spec = pod["spec"]
        parts = [each.get("resources", {}) for each in (spec, *spec["containers"], *spec.get("initContainers", ()))]
        asked = {name for each in parts for amounts in each.values() for name in amounts if nanos(amounts[name])}
        queued = {name for pool, queue in self.engine.rules.queues.items() if pool in pools for name in queue.resources}
        if "resourceClaims" in spec or f"{CLASS}tpu" in asked:
            asked |= queued - {"cpu"}
        return bool(queued & asked or (f"{CLASS}tpu" in queued and asked - {"cpu"}))

    def record(self, pin):
        """What `pin` would write with no cluster, and so with no tie in sight."""
        nodeless = replace(self.engine.snapshot, listings={})
        return PinTargets(ClusterView(self.engine.rules, nodeless)).record_for(pin, "policy")


def gates(spec):
    return spec.get("schedulingGates", [])


def check_gate(case, admin, sent, mode):
    """The policy may gate a pod that could do without, but must miss none, and must decide as the engine foresees."""
    (admitted, said), mutate = case.send(admin, sent, mode), mode == "mutate"
    own = admitted | {"spec": spec_before_admission(admitted) | {"schedulingGates": gates(sent["spec"])}}
    decision = PolicyDecisions(case.engine, EnforceOptions(mutate=mutate)).of(own)
    assert bool(decision and decision.why_invalid(is_mutated=mutate)) == bool(said)
    assert gates(admitted["spec"]) == gates(decision.mutated if decision and mutate else sent["spec"])
    if (rules := case.rules_for(admitted)) is None or "allow this pod no node" in said:
        return "no gate"
    is_added, is_missed = gates(admitted["spec"]) != gates(sent["spec"]), "would skip the queue" in said
    assert (is_added or is_missed) == bool(decision.skipped) or decision.reach is Reach.HOPELESS
    assert gates(admitted["spec"]) == gates(sent["spec"]) + [GATE] * is_added
    nodes = (
        selected(sent) if "nodeName" in sent["spec"] else selected(sent) & case.allowed(admitted, *rules, mutate=mutate)
    )
    if case.must_wait(admitted, set(map(case.engine.pool_of_node, nodes))):
        assert GATE in gates(admitted["spec"]) or is_missed
    if is_added or is_missed:
        assert GATE not in gates(sent["spec"]) and case.must_wait(admitted, case.engine.rules.pools)
    return "gated" if is_added else "lacks the gate" if is_missed else "no gate"


def without_queues(said):
    """The server's warnings but those that `check_gate` is about."""
    return "".join(each for each in said.split("299 - ") if "would skip the queue" not in each)


def check_mutation(case, admin, sent):
    admitted, said = case.send(admin, sent, "mutate")
    said = without_queues(said)
    if (rules := case.rules_for(admitted)) is None or "nodeName" in sent["spec"]:
        assert admitted["spec"].get("affinity") == sent["spec"].get("affinity")
        assert "kubectl-pool/admitted" not in str(admitted["metadata"])
        has_rules = rules and (rules[0] or (rules[1] and rules[1].mode == "Required"))
        is_confined = bool(has_rules) and (len(case.allowed(admitted, *rules, mutate=True)) < len(INFOS))
        assert ("nodeName would skip" in said) == bool(said) == is_confined
        return "refused for nodeName" if is_confined else "let be"

    home, pin = rules
    own, usable = selected(sent), selected(sent) & case.allowed(admitted, home, pin, mutate=True)
    decision = PolicyDecisions(case.engine, EnforceOptions(mutate=True)).of(
        admitted | {"spec": spec_before_admission(admitted)}
    )
    assert bool(decision.why_invalid(is_mutated=True)) == bool(said)
    if said:
        assert "allow this pod no node" in said and not usable
        assert (selected(admitted), "kubectl-pool/admitted" in str(admitted["metadata"])) == (own, False)
        return "hopeless"
    assert selected(admitted) == usable
    assert all(each in admitted["spec"]["tolerations"] for each in (pin.tolerations if pin else ()))
    preferences = admitted["spec"].get("affinity", {}).get("nodeAffinity", {}).get(PREFERRED, [])
    ours = [each["preference"] for each in preferences if each["weight"] == 100]
    assert ours == (list(case.record(pin).terms) if pin and pin.mode == "Preferred" else [])

    # The engine can take the additions out again, and foresees them exactly.
    before = spec_before_admission(admitted)
    assert required_terms(before.get("affinity")) == required_terms(sent["spec"].get("affinity"))
    assert [each for each in before["tolerations"] if "kubernetes.io" not in each["key"]] == sent["spec"].get(
        "tolerations", []
    )
    assert required_terms(decision.mutated.get("affinity")) == required_terms(admitted["spec"].get("affinity"))
    return "unchanged" if own == usable else f"confined, {'pinned' if pin else 'homed' if home else 'homeless'}"


def check_validation(case, admin, sent):
    admitted, said = case.send(admin, sent, "validate")
    said = without_queues(said)
    if (rules := case.rules_for(admitted)) is None or "nodeName" in sent["spec"]:
        return "not compared"
    home, pin = rules
    allowed = case.allowed(admitted, home, pin, mutate=False)
    record = case.record(pin) if pin and pin.mode == "Required" else None
    if isinstance(record, PinRecord) and (
        pin.nodes or home in (None, pin.pool) or case.engine.rules.may_borrow(home, pin.pool)
    ):
        allowed = {
            info.name for info in INFOS if not record.terms or NodeTerms(record.terms).match(info.labels, info.name)
        }
        with suppress(AffinityConflictError):
            pinned = sent | {"spec": with_pin(sent["spec"], record)[0]}
            assert without_queues(case.send(admin, pinned, "validate").said) == ""
    if not said:
        assert selected(sent) <= allowed
    elif not any(word in str(sent["spec"].get("affinity")) for word in ("hostname", "matchFields")) and not (
        pin and pin.nodes
    ):
        assert not allowed or selected(sent) - allowed  # only a name tells nodes apart that the labels do not
    return "objected to" if said else "accepted" if len(allowed) == len(INFOS) else "accepted as confined"


@needs_mutating_policies
@pytest.mark.parametrize("batch", range(4))
def test_the_server_allows_random_pods_exactly_the_nodes_that_the_engine_does(control_plane, tmp_path, batch):
    admin, first = control_plane.admin, FIRST_SEED + batch * SEEDS_AT_ONCE
    for name, labels in NAMESPACES.items():
        with suppress(ApiError):  # an earlier batch made it
            admin.create(obj("Namespace", name, labels=labels) | {"metadata": {"name": name, "labels": labels}})
    plugin = ForkedPlugin(tmp_path, prepare=forbid_unfetched_fields)
    cases = [Case(seed, plugin) for seed in range(first, first + SEEDS_AT_ONCE)]
    objects, seen = [each for case in cases for each in case.objects], Counter()
    try:
        for each in objects:
            admin.create(each)
        for case in cases:
            eventually(lambda case=case: all(at_work(admin, "ops", case.labels("mutate")).values()))
            eventually(lambda case=case: at_work(admin, "ops", case.labels("validate"))["Validating"])
            for index in range(PODS):
                sent = case.draws.pod(f"{case.name}-{index}")
                seen.update([check_mutation(case, admin, sent), check_validation(case, admin, sent)])
                seen.update(check_gate(case, admin, sent, mode) for mode in ("mutate", "validate"))
    finally:
        for each in objects:
            admin.delete(each)
    wanted = ["let be", "hopeless", "unchanged", "confined, pinned", "confined, homed", "confined, homeless"]
    wanted += ["gated", "lacks the gate", "no gate"]
    assert all(seen[each] for each in (*wanted, "refused for nodeName", "objected to", "accepted as confined")), seen
