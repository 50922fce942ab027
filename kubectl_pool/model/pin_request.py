"""What `pin` or `unpin` is asked to do. There is one class for each of their modes."""

from dataclasses import dataclass

from kubectl_pool.core.objects import Toleration
from kubectl_pool.core.workloads.template_search import WorkloadKinds
from kubectl_pool.model.rules import Mode, Pin, RuleSet


@dataclass(frozen=True)
class PinByPolicy:
    """Give each workload the pin that the PinPolicies want for it."""


@dataclass(frozen=True)
class PinToTarget:
    """Give each workload this pin, whatever the policies want."""

    pin: Pin


@dataclass(frozen=True)
class PinHere:
    """Pin each workload to the nodes on which its pods run now."""

    mode: Mode
    tolerations: tuple[Toleration, ...]


@dataclass(frozen=True)
class PinPods:
    """Give this pin to the named Pending pods themselves, and not to their workloads."""

    pin: Pin


@dataclass(frozen=True)
class Unpin:
    """Remove each workload's pin."""


@dataclass(frozen=True)
class UnpinOrphans:
    """Remove each pin that a PinPolicy made and that none asks for any more."""


WorkloadAction = PinByPolicy | PinToTarget | PinHere | Unpin | UnpinOrphans


@dataclass(frozen=True)
class PinRequest:
    """One run of `pin` or `unpin`, less the objects that it is about."""

    action: WorkloadAction | PinPods
    rules: RuleSet | None
    """The rules, or None if there are no rule files."""
    force: bool = False
    """Whether to make a change even though its pods would not run."""
    replace_selector: bool = False
    """Whether to take out those of a template's own selectors that clash with the target."""
    from_pool: str | None = None
    """If it is set, only templates that have pods on this pool's nodes, or select no others, are pinned."""

    @property
    def workload_kinds(self) -> WorkloadKinds:
        return self.rules.kinds if self.rules else WorkloadKinds()

    @property
    def is_unpin(self) -> bool:
        return isinstance(self.action, Unpin | UnpinOrphans)
