"""Reads what foreseeing our own admission policies takes."""

from kubectl_pool.core import kinds
from kubectl_pool.engine.admission.installed import want_for_installed_policies
from kubectl_pool.engine.pools.matching import want_for_matchers
from kubectl_pool.model.enforcement import POLICY_NAME
from kubectl_pool.model.rules import RuleSet
from kubectl_pool.operations.read.reader import SnapshotReader


def read_for_enforcement(reader: SnapshotReader, rules: RuleSet | None) -> None:
    """Reads all that has been asked for, and the policies. If there are any, it asks for what the PinPolicies read."""
    want_for_installed_policies(reader)
    if rules and rules.pins:
        snapshot = reader.read()
        if any(snapshot.of(kind).get(POLICY_NAME) for kind in (kinds.VALIDATING_POLICY, kinds.MUTATING_POLICY)):
            want_for_matchers(reader, rules.pin_matchers())
