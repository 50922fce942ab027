"""What the admission policies of `enforce` leave in a cluster. Every version that was released must stay readable."""

import hashlib
from enum import StrEnum
from fnmatch import fnmatchcase
from typing import Literal, NamedTuple

import msgspec

POLICY_NAME = "kubectl-pool"
"""The name of both policies and of both bindings."""
SOURCE_ANNOTATION = "kubectl-pool/enforce"
"""On a policy, the `PolicySource` that it was compiled from."""
ADDITIONS_ANNOTATION = "kubectl-pool/admitted"
"""On a pod that the mutating policy has let through, the `Additions` that it made, and its fingerprint."""
NO_NODE_LABEL = "kubectl-pool/no-node-allowed"
"""A label that no node has. Version 1 of the policies made a pod demand it if the rules left that pod no node."""
ALWAYS_EXEMPT = "kube-system"
MUTATING_APIS = ("v1", "v1beta1")
"""The versions in which we can write a mutating policy."""


class Action(StrEnum):
    """What the validating policy does with a pod that could land where the rules forbid."""

    WARN = "warn"
    DENY = "deny"


class EnforceOptions(msgspec.Struct, frozen=True, kw_only=True, rename="camel"):
    """The choices, beside the rules, that decide what the policies make of a pod."""

    mutate: bool = False
    exempt_namespaces: tuple[str, ...] = ()
    """Globs for the namespaces whose pods are let be, beside kube-system."""

    def exempts(self, namespace: str) -> bool:
        return namespace == ALWAYS_EXEMPT or any(fnmatchcase(namespace, glob) for glob in self.exempt_namespaces)


class PolicySource(msgspec.Struct, frozen=True, kw_only=True):
    """What a policy was compiled from."""

    version: Literal[1, 2]
    """Mutating policies of version 1 strand a pod that may use no node, and deny if the mutation does not run."""
    rules: str
    """A digest of what the rules say about admission. Comments, layout and file names do not change it."""
    options: EnforceOptions

    def annotation(self) -> str:
        return msgspec.json.encode(self).decode()

    @property
    def fingerprint(self) -> str:
        """A short text that two policies share only if they were compiled together."""
        return hashlib.sha256(self.annotation().encode()).hexdigest()[:12]


class Additions(msgspec.Struct, frozen=True, kw_only=True, rename="camel"):
    """Where the mutating policy has added to a pod's spec. Each pair is the index of the first item and a count."""

    version: Literal[1]
    own_terms: tuple[tuple[int, int], ...]
    """For each required term that the pod came with, how many matchExpressions and matchFields it had."""
    added_to_terms: tuple[int, int]
    """How many matchExpressions and matchFields follow those. Any terms after the pod's own are copies of them."""
    tolerations: tuple[int, int]
    preferences: tuple[int, int]


class PoliciesAtWork(NamedTuple):
    """Which of the two policies a dry run has shown to act on pods."""

    validating: bool
    mutating: bool
    denies: bool = False
    fingerprint: str | None = None
    """That of their source, if exactly the policies that were compiled from one source are at work."""
