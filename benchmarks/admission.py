"""Measures what the policies of `enforce` add to the API server's processor time for each new pod.

It reads /proc, so it needs Linux. `python -m benchmarks.admission` runs it alone.
"""

import os
import statistics
import tempfile
from collections.abc import Iterator
from pathlib import Path

from tests.builders import expression, obj, pod, pool, required, rule, term
from tests.e2e.control_plane import ControlPlane
from tests.e2e.enforcing import MUTATE, installed, try_pod
from tests.plugin import Plugin

PODS, ROUNDS, TARGET = 200, 3, 10
NAMESPACE = "admission"


SHAPES = {
    "that keep to themselves": {"borrowFrom": []},
    "that are all closed": {"lendTo": []},
    "that are closed, each with a `where` and a pin": {"lendTo": []},
}


def rules(count: int, shape: str) -> list[dict]:
    """Where all pools are closed, each pod's terms get a list of all the others, which makes the pod large."""
    hard = "where" in shape
    documents = []
    for name in (f"pool-{index}" for index in range(count)):
        by_label = {"labelSelector": {"matchLabels": {"pool": name}}}
        by_image = {"where": f"spec.containers[?starts_with(image, 'example.com/{name}/')]"}
        documents.append(pool(name, **SHAPES[shape], pods=[by_label, by_image] if hard else [by_label]))
        if hard:
            tolerations = [{"key": name, "operator": "Exists"}]
            documents.append(
                rule("PinPolicy", name, pods=[{"home": name}], target={"pool": name}, tolerations=tolerations)
            )
    return documents


def _milliseconds_for_each_pod(plane: ControlPlane, pools: int, *, is_confined: bool) -> float:
    """The pods are spread evenly over the homes, and each has two required terms of its own."""
    affinity = required(*(term(expression("zone", "In", zone)) for zone in "ab"))
    homes = [f"pool-{index % pools}" for index in range(PODS)]
    stat, samples = Path(f"/proc/{plane.pids['kube-apiserver']}/stat"), []
    for _ in range(ROUNDS):
        before = sum(map(int, stat.read_text().split()[13:15]))
        for home in homes:
            answer = try_pod(plane.admin, pod("p", namespace=NAMESPACE, labels={"pool": home}, affinity=affinity))
            assert answer.pod and is_confined == ("kubectl-pool/admitted" in str(answer.pod)), answer
        ticks = sum(map(int, stat.read_text().split()[13:15])) - before
        samples.append(1000 * ticks / os.sysconf("SC_CLK_TCK") / PODS)
    return statistics.median(samples)


def measure_admission(plane: ControlPlane) -> Iterator[str]:
    """Yields the lines of a table."""
    plane.admin.create(obj("Namespace", NAMESPACE))
    (folder := plane.folder / "admission").mkdir()
    plugin = Plugin(folder)
    base = _milliseconds_for_each_pod(plane, 1, is_confined=False)
    yield "| Policies | Server's ms for each pod | More than with none | Ratio | Target |\n|---|---|---|---|---|"
    yield f"| None | {base:.1f} | | | |"
    plain, closed, _ = SHAPES
    for count, shape, flags in ((20, plain, MUTATE), *((200, each, MUTATE) for each in SHAPES), (200, closed, ())):
        plugin.rules(*rules(count, shape))
        with installed(plane.admin, plugin.json("enforce", *flags).items, NAMESPACE):
            cost = _milliseconds_for_each_pod(plane, count, is_confined=bool(flags))
        what = f"{'Both' if flags else 'Validating'}, {count} pools {shape}"
        target = f"{TARGET} ms{'' if cost - base <= TARGET else ' **missed**'}"
        yield f"| {what} | {cost:.1f} | {cost - base:.1f} | {cost / base:.1f} | {target} |"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary, ControlPlane(temporary, bare=True) as control_plane:
        print(*measure_admission(control_plane), sep="\n")
