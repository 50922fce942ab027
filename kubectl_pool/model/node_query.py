"""What the user asks of `nodes`."""

from collections.abc import Collection, Sequence
from enum import StrEnum
from typing import NamedTuple

from kubectl_pool.core.selectors import Selector


class NodeOrderBy(StrEnum):
    """What nodes can be sorted by. The values are spelt as on the command line."""

    NAME = "name"
    POOL = "pool"
    STATUS = "status"
    USED = "used"
    FREE = "free"

    @property
    def needs_resource(self) -> bool:
        return self in (NodeOrderBy.USED, NodeOrderBy.FREE)


class NodeOrder(NamedTuple):
    """The order of the nodes. Those that are equal in it come by name."""

    by: NodeOrderBy
    resource: str = ""


class NodeQuery(NamedTuple):
    """Which nodes to report, with which resources, and in which order. An empty collection leaves nothing out."""

    pools: Collection[str]
    labels: Selector
    only_idle: bool
    resources: Sequence[str]
    order: NodeOrder
