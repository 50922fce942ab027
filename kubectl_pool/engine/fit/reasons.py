"""Why a pod does not fit a node, or may not."""

from collections.abc import Iterable
from enum import Enum, auto
from typing import NamedTuple

from kubectl_pool.core.listers import NodeInfo
from kubectl_pool.core.objects import Pod
from kubectl_pool.core.unknown import UNKNOWN, Answer, all_of


class Cause(Enum):
    ADMISSION = auto()
    CORDON = auto()
    NODE_NAME = auto()
    NODE_SELECTOR = auto()
    NODE_AFFINITY = auto()
    TAINT = auto()
    VOLUME = auto()
    RESOURCES = auto()
    VOLUME_IN_USE = auto()
    HOST_PORT = auto()
    POD_AFFINITY = auto()
    POD_ANTI_AFFINITY = auto()
    OTHERS_ANTI_AFFINITY = auto()
    SPREAD = auto()
    NOMINATION = auto()
    UNKNOWN = auto()


class Reason(NamedTuple):
    cause: Cause
    text: str
    """The same for every node that has this reason, so that they can be grouped."""
    detail: str = ""
    """What is particular to one node."""
    subject: str = ""
    """The resource or the taint that it is about."""

    @classmethod
    def unknown(cls, text: str) -> "Reason":
        return cls(Cause.UNKNOWN, text)

    @property
    def certain(self) -> bool:
        return self.cause is not Cause.UNKNOWN

    def __str__(self) -> str:
        text = self.text if self.certain else f"unknown: {self.text}"
        return f"{text}; {self.detail}" if self.detail else text


def verdict(reasons: Iterable[Reason]) -> Answer:
    """Whether a pod fits a node, given the reasons against it. One certain reason is a no, whatever else is unknown."""
    return all_of(False if reason.certain else UNKNOWN for reason in reasons)


class Filter:
    """One concern of the scheduler, prepared for one pod."""

    def reasons(self, info: NodeInfo) -> Iterable[Reason]:
        raise NotImplementedError

    def moved(self, pod: Pod, info: NodeInfo, delta: int) -> None:
        """Another pod has come to the node (+1) or left it (-1). Only a filter that keeps counts needs to know."""
