"""Measures what dynamic resource allocation adds to `status`: with 4,000 devices, and with none."""

import statistics
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor

from benchmarks.objects import Json, digest
from tests.builders import pod
from tests.devices import allocation, attribute, claim, device, device_class, resource_slice, sharing, wanting
from tests.e2e.admin import Admin, collection

DEVICES_PER_NODE, HOLDERS_PER_NODE, TARGET = 8, 3, 1.3
CLASSES = [device_class(name, f'{attribute("type")} == "{name}"') for name in ("gpu", "mig", "vfio")]
_KINDS = ("DeviceClass", "ResourceSlice", "ResourceClaim", "ResourceClaimTemplate")


def gpus_of(node: str) -> Json:
    """A slice with about the attributes that NVIDIA's driver publishes."""
    alike = {"type": "gpu", "brand": "Nvidia", "productName": "NVIDIA H100 80GB HBM3", "architecture": "Hopper"}
    devices = [
        device(
            f"gpu-{i}", version="570.1.0", uuid=digest(node, i)[:36], pcieBusID=f"0000:{i}a:00.0", root=i // 4, **alike
        )
        for i in range(DEVICES_PER_NODE)
    ]
    return resource_slice(node, devices)


def measure_devices(admin: Admin, nodes: int, runs: int, status: Callable[[], float]) -> Iterator[str]:
    """Yields the lines of a table. `status` runs that command and returns its seconds."""
    places = [(f"node-{node}", index) for node in range(nodes) for index in range(HOLDERS_PER_NODE)]

    def create_holder(place: tuple[str, int]) -> Json:
        name = "{}-holder-{}".format(*place)
        return admin.create(pod(name, place[0], **sharing(name)))

    def create_claim(place: tuple[str, int], holder: Json) -> None:
        made = admin.create(claim(holder["metadata"]["name"], wanting(2)))
        admin.patch(made, "status", status=allocation(place[0], [f"gpu-{2 * place[1] + n}" for n in (0, 1)], holder))

    def empty_lists() -> float:
        started = time.perf_counter()
        for path in (*map(collection, _KINDS), "/version"):
            admin.request("GET", path)
        return time.perf_counter() - started

    with ThreadPoolExecutor(6) as threads:
        holders = list(threads.map(create_holder, places))
        without, lists = (statistics.median(run() for _ in range(runs)) for run in (status, empty_lists))
        list(threads.map(admin.create, [*CLASSES, *(gpus_of(f"node-{node}") for node in range(nodes))]))
        list(threads.map(create_claim, places, holders))
    with_devices = statistics.median(status() for _ in range(runs))
    ratio = with_devices / without
    yield "| `kubectl pool status` | Seconds | Ratio | Target |\n|---|---|---|---|"
    yield f"| With no devices | {without:.2f} | | |"
    yield f"| Its four empty lists and the version | {lists:.3f} | {lists / without:.3f} | |"
    target = f"{TARGET}{'' if ratio <= TARGET else ' **missed**'}"
    what = f"With {nodes * DEVICES_PER_NODE:,} devices and {len(places):,} claims"
    yield f"| {what} | {with_devices:.2f} | {ratio:.2f} | {target} |"
