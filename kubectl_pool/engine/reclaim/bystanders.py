"""Finds the waiting pods that a hold keeps off its node for no purpose, since they would be in nobody's way there."""

from collections.abc import Collection, Iterator
from functools import cache

from kubectl_pool.core.objects import Pod
from kubectl_pool.core.pods.state import creation_order, gates_of, is_active, node_of
from kubectl_pool.engine.fit.fit import Fit
from kubectl_pool.engine.fit.likeness import likeness
from kubectl_pool.engine.fit.node_filters import ResourceFilter
from kubectl_pool.engine.fit.simulated_cluster import SimulatedCluster


def bystanders(planned: SimulatedCluster, nodes: Collection[str]) -> Iterator[tuple[Pod, str]]:
    """Yields each waiting pod that fits one of the nodes both now and once the plan is carried out, with that node.

    The pod is then placed in the plan's cluster, whose snapshot must be without the holds.
    """
    present, misfits = cache(lambda: SimulatedCluster(planned.counts)), set[bytes]()
    unplaced = (pod for pod in planned.snapshot.pods.items if not (node_of(pod) or planned.placement(pod)))
    waiting = [pod for pod in unplaced if is_active(pod) and not gates_of(pod)] if nodes else []
    for pod in sorted(waiting, key=creation_order):
        roomy = list(filter(ResourceFilter(planned.least_room_for(pod)).suffice, map(planned.infos.get, nodes)))
        if not roomy or (key := likeness(pod, planned.snapshot)) in misfits:
            continue
        later = Fit(planned, pod)
        for info in (each for each in roomy if later.fits(each) is True):
            if (now := Fit(present(), pod)).fits(as_it_is := present().infos.get(info.name)) is True:
                later.place(pod, info)
                now.place(pod, as_it_is)
                yield pod, info.name
                break
        else:
            misfits.add(key)
