"""The steps of every command that changes a cluster: plan, have the server check it, ask the user, and apply it."""

from abc import ABC, abstractmethod
from contextlib import AbstractContextManager
from enum import Enum, StrEnum, auto
from typing import Generic, Protocol, TypeVar

from kubectl_pool.cluster.live.cluster import LiveCluster
from kubectl_pool.cluster.source import Cluster
from kubectl_pool.core.times import Clock
from kubectl_pool.operations.write.run import Run
from kubectl_pool.operations.write.stop import Stop

PlanT = TypeVar("PlanT")
PlanT_contra = TypeVar("PlanT_contra", contravariant=True)


class DryRun(StrEnum):
    """How far a command goes, with kubectl's words."""

    NONE = "none"
    """It applies the plan."""
    CLIENT = "client"
    """It only plans, and sends the server no write, not even one that is marked as a dry run."""
    SERVER = "server"
    """It plans, and has the server check each write without storing it."""


class Decision(Enum):
    """The user's answer to a plan."""

    APPROVED = auto()
    DECLINED = auto()
    NOT_ASKED = auto()
    """There was no way to ask."""


class Ending(Enum):
    """How the sequence ended."""

    DRY_RUN = auto()
    DECLINED = auto()
    NOT_ASKED = auto()
    APPLIED = auto()
    INTERRUPTED = auto()


class User(Protocol[PlanT_contra]):
    """Whoever runs the command. The command line is one such; a program could be another."""

    def confirm(self, plan: PlanT_contra) -> Decision:
        """Decides whether the plan is to be applied."""

    def tell(self, message: str) -> None:
        """Hears of each write as soon as it is made, so that even a run that is killed has said what it did."""

    def interruptible(self) -> AbstractContextManager[Stop]:
        """Returns a context in which the user can ask the run to stop, and the run then ends at a safe point."""


class WritingOperation(ABC, Generic[PlanT]):
    """A command that changes a cluster. A subclass supplies the steps, and `run` takes them in order."""

    def run(self, cluster: Cluster, dry_run: DryRun, user: User[PlanT], clock: Clock) -> tuple[PlanT, Ending]:
        """Returns the plan as it stood at the end. On a saved cluster, every run is a dry run."""
        plan = self.plan(cluster)
        if not isinstance(cluster, LiveCluster) or dry_run is DryRun.CLIENT:
            return plan, Ending.DRY_RUN
        plan = self.server_dry_run(cluster, plan)
        if dry_run is DryRun.SERVER:
            return plan, Ending.DRY_RUN
        if (decision := user.confirm(plan)) is not Decision.APPROVED:
            return plan, Ending.DECLINED if decision is Decision.DECLINED else Ending.NOT_ASKED
        with user.interruptible() as stop:
            plan = self.apply(cluster, plan, Run(stop, user.tell, clock))
        return plan, Ending.INTERRUPTED if stop.requested else Ending.APPLIED

    @abstractmethod
    def plan(self, cluster: Cluster) -> PlanT:
        """Reads the cluster, and returns what should be done."""

    @abstractmethod
    def server_dry_run(self, cluster: LiveCluster, plan: PlanT) -> PlanT:
        """Has the server check each write and store none. Returns the plan with what it rejects marked as Failed."""

    @abstractmethod
    def apply(self, cluster: LiveCluster, plan: PlanT, run: Run) -> PlanT:
        """Carries the plan out, and returns it with what really happened."""
