"""The devices that a cluster's ResourceSlices publish, and the nodes that can use each."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from kubectl_pool.core.device_objects import (
    AllocatedDevice,
    DeviceTaint,
    DeviceTaintRule,
    ResourceSlice,
    SliceDevice,
    UsableFrom,
)
from kubectl_pool.core.metadata import name_of
from kubectl_pool.core.objects import Json, Labels
from kubectl_pool.core.pods.node_affinity import NodeTerms


class DeviceId(NamedTuple):
    """What a claim calls a device. Its pool is the driver's own grouping of devices, and none of our pools."""

    driver: str
    pool: str
    name: str

    @classmethod
    def of(cls, allocated: AllocatedDevice) -> "DeviceId":
        return cls(allocated.get("driver", ""), allocated.get("pool", ""), allocated.get("device", ""))

    def __str__(self) -> str:
        return "/".join(self)


class PoolFaults(NamedTuple):
    """What is unusual about a driver's pool of devices, in ways that make the scheduler hesitate."""

    is_incomplete: bool
    """Whether some of the slices of its newest generation are missing."""
    has_duplicates: bool


@dataclass(frozen=True, eq=False)
class Device:
    """One published device."""

    id: DeviceId
    published: SliceDevice
    slice_name: str
    node: str | None
    """The one node that can use it, or None for a device on the network."""
    terms: NodeTerms | None
    """For a device on the network, the nodes that can use it, or None if all can."""
    faults: PoolFaults
    is_tainted: bool
    """Whether its driver has given it a taint, or a DeviceTaintRule may have."""

    def attribute(self, qualified_name: str) -> Json | None:
        """Returns an attribute with its type. One in the driver's own domain may be published without that."""
        attributes = self.published.get("attributes", {})
        return attributes.get(qualified_name) or attributes.get(qualified_name.removeprefix(f"{self.id.driver}/"))

    @property
    def why_uncountable(self) -> str | None:
        """Returns why such devices can't be counted one by one, if they can't."""
        if self.published.get("consumesCounters"):
            return "is a partition that overlaps others"
        return "can be shared between claims" if self.published.get("allowMultipleAllocations") else None

    @property
    def why_not_modelled(self) -> str | None:
        if self.is_tainted:
            return "has a taint"
        return "has binding conditions" if self.published.get("bindingConditions") else self.why_uncountable


class Devices:
    """The devices of the newest generation of each driver's pool, in the order in which the scheduler tries them."""

    def __init__(self, slices: Iterable[ResourceSlice], rules: Sequence[DeviceTaintRule]) -> None:
        pools: dict[tuple[str, str], list[ResourceSlice]] = {}
        for each in slices:
            spec = each.get("spec", {})
            pools.setdefault((spec.get("driver", ""), spec.get("pool", {}).get("name", "")), []).append(each)
        self.by_id = {device.id: device for key in sorted(pools) for device in _devices_of(*key, pools[key], rules)}
        self.has_duplicates = any(device.faults.has_duplicates for device in self.by_id.values())
        self.by_node: dict[str | None, list[Device]] = {}
        for device in self.by_id.values():
            self.by_node.setdefault(device.node, []).append(device)

    def usable_from(self, node: str, labels: Labels) -> list[Device]:
        on_network = (each for each in self.by_node.get(None, ()) if not each.terms or each.terms.match(labels, node))
        return [*self.by_node.get(node, ()), *on_network]


def _devices_of(
    driver: str, pool: str, slices: Sequence[ResourceSlice], rules: Sequence[DeviceTaintRule]
) -> Iterator[Device]:
    generations = [each.get("spec", {}).get("pool", {}).get("generation", 0) for each in slices]
    newest = [each for each, generation in zip(slices, generations, strict=True) if generation == max(generations)]
    specs = {name_of(each): each.get("spec", {}) for each in sorted(newest, key=name_of)}
    names = [device["name"] for spec in specs.values() for device in spec.get("devices", ())]
    faults = PoolFaults(
        is_incomplete=any(spec.get("pool", {}).get("resourceSliceCount", 1) != len(specs) for spec in specs.values()),
        has_duplicates=len(set(names)) < len(names),
    )
    for slice_name, spec in specs.items():
        of_slice = _terms(spec)
        for device in spec.get("devices", ()):
            reach, terms = (device, _terms(device)) if spec.get("perDeviceNodeSelection") else (spec, of_slice)
            if reach.get("nodeName") or reach.get("allNodes") or terms:
                device_id = DeviceId(driver, pool, device["name"])
                taints = [*device.get("taints", ()), *_taints_by_rules(device_id, rules)]
                is_tainted = any(each.get("effect") != "None" for each in taints)
                yield Device(device_id, device, slice_name, reach.get("nodeName") or None, terms, faults, is_tainted)


def _taints_by_rules(device: DeviceId, rules: Iterable[DeviceTaintRule]) -> Iterator[DeviceTaint]:
    """A rule may narrow its devices further, by a class or by selectors, which we do not follow."""
    for spec in (each.get("spec", {}) for each in rules):
        if (selector := spec.get("deviceSelector")) is not None:
            wanted = selector.get("driver"), selector.get("pool"), selector.get("device")
            if all(name in (None, own) for name, own in zip(wanted, device, strict=True)):
                yield spec.get("taint", {})


def _terms(reach: UsableFrom) -> NodeTerms | None:
    return NodeTerms(reach["nodeSelector"].get("nodeSelectorTerms", ())) if "nodeSelector" in reach else None
