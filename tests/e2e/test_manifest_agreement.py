"""`check -f` says of a manifest what the server's policies say of the pod that its real controller makes."""

import json
import os
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from functools import partial
from pathlib import Path
from random import Random

import pytest

from kubectl_pool.core.quantities import canonical
from tests.builders import expression, obj, pod, pool, template
from tests.e2e.admin import eventually
from tests.e2e.control_plane import MINOR_VERSION, ControlPlane
from tests.e2e.enforcing import installed, try_pod
from tests.e2e.random_manifests import MATCHERS, ORDINARY, Manifests, surroundings
from tests.plugin import Plugin

SEED = int(os.environ.get("MANIFEST_SEED", 0))
MANIFESTS, MANIFESTS_FOR_EACH_MATCHER = 14, 7
pytestmark = pytest.mark.skipif(MINOR_VERSION < 34, reason="the manifests use pod-level resources")


@pytest.fixture(scope="module")
def plane(programs, tmp_path_factory):
    """It is not the shared one, since it needs the ServiceAccount plugin, and gets a default PriorityClass."""
    with ControlPlane(tmp_path_factory.mktemp("control-plane"), service_accounts=True) as plane:
        for each in surroundings():
            del each["metadata"]["uid"]
            plane.admin.create(each)
        for namespace in ("default", "plain", "limited"):
            eventually(lambda namespace=namespace: try_pod(plane.admin, pod("probe", namespace=namespace)).pod)
        yield plane


def in_case(manifest, case):
    """The label makes just one of the matchers apply."""
    labelled = deepcopy(manifest)
    (labelled if manifest["kind"] == "Pod" else template(labelled))["metadata"]["labels"] |= {"case": str(case)}
    return labelled


def rules():
    def for_case(case, matcher):
        own = matcher.get("labelSelector", {}).get("matchExpressions", [])
        return matcher | {"labelSelector": {"matchExpressions": [expression("case", "In", str(case)), *own]}}

    return pool("a", borrowFrom=[], pods=[for_case(*each) for each in enumerate(MATCHERS)])


def real_pod(admin, manifest):
    created = admin.create(manifest)
    if manifest["kind"] == "CronJob":  # it then has a run to catch up on
        admin.patch(created, "status", status={"lastScheduleTime": "2020-06-01T00:00:00Z"})
    name, namespace = manifest["metadata"]["name"], manifest["metadata"]["namespace"]
    found = eventually(lambda: admin.list("Pod", namespace, labelSelector=f"app={name}"), timeout=20)[0]
    kept = ("namespace", "generateName", "labels", "annotations", "ownerReferences")
    return found | {"metadata": {"name": "again"} | {key: found["metadata"].get(key) for key in kept}}


def is_objected_to(admin, sent):
    answer = try_pod(admin, sent)
    assert answer.pod and "resulted in error" not in answer.said, answer.said
    return bool(answer.said)


def checked(plugin, *flags):
    """What `check -f` says of each manifest in each case, if it says anything."""
    result = plugin.json("check", "-f", "manifests", "--no-mutate", *flags, code=None)
    return {(item["name"], int(Path(item["manifest"]).parent.name)): item["code"] for item in result.items}


@pytest.mark.parametrize("has_default_priority", [False, True])
def test_check_never_disagrees_with_the_server_and_seldom_does_not_know(plane, tmp_path, has_default_priority):
    admin, plugin = plane.admin, Plugin(tmp_path, KUBECONFIG=str(plane.kubeconfig))
    if has_default_priority:
        admin.create(obj("PriorityClass", "usual", value=500, globalDefault=True) | {"metadata": {"name": "usual"}})
        eventually(lambda: try_pod(admin, pod("probe")).pod["spec"]["priority"])
    first = MANIFESTS * has_default_priority
    drawn = (Manifests(f"{SEED}-{number}").manifest(number) for number in range(first, first + MANIFESTS))
    manifests, draws = {each["metadata"]["name"]: each for each in drawn}, Random(SEED + first)
    cases = range(len(MATCHERS))
    pairs = [(name, case) for case in cases for name in draws.sample(list(manifests), MANIFESTS_FOR_EACH_MATCHER)]
    plugin.rules(rules())
    plugin("snapshot", "--output-file", "cluster.jsonl")
    for name, case in pairs:
        (folder := tmp_path / "manifests" / str(case)).mkdir(parents=True, exist_ok=True)
        (folder / f"{name}.json").write_text(json.dumps(in_case(manifests[name], case)))

    with ThreadPoolExecutor(6) as threads:
        ours = [threads.submit(checked, plugin, *flags) for flags in ((), ("--snapshot", "cluster.jsonl"))]
        pods = dict(zip(manifests, threads.map(partial(real_pod, admin), manifests.values()), strict=True))
        with installed(admin, plugin.json("enforce").items):
            objections = list(threads.map(lambda pair: is_objected_to(admin, in_case(pods[pair[0]], pair[1])), pairs))

    assert 0.15 < sum(objections) / len(pairs) < 0.85
    plain = {name for name, each in pods.items() if "runtimeClassName" not in each["spec"]}
    problems = []
    for answers, most_unknown in zip((each.result() for each in ours), (0.24, 0.11), strict=True):
        unknown = [pair for pair in pairs if answers.get(pair) == "Unknown"]
        wrong = [
            (*pair, MATCHERS[pair[1]], objected)
            for pair, objected in zip(pairs, objections, strict=True)
            if answers.get(pair) not in ("Unknown", "WouldBeRefused" if objected else None)
        ]
        print(f"of {len(pairs)} answers, {len(wrong)} are wrong and {len(unknown)} unknown")
        problems += wrong
        problems += [(name, ORDINARY[case]) for name, case in unknown if case < len(ORDINARY) and name in plain]
        problems += ["too many are unknown"] * (len(unknown) > most_unknown * len(pairs))
    assert not problems, "\n".join(map(str, problems))


def test_quantities_get_the_text_that_the_server_gives_them(plane):
    draws = Random(SEED)
    numbers = ["0", "1", "+2", "08", "1.5", "1.500", ".5", "5.", "0.0001", "1000", "1024", "2048.0", "1.0005", "12.345"]
    suffixes = ["", "n", "u", "m", "k", "M", "G", "Ki", "Mi", "Gi", "Ti", "e3", "E3", "e-2", "e0", "e4", "e+6"]
    written = [number + suffix for number in numbers for suffix in suffixes] + [0.1, 2.0, 1e9, 1e-4, 1500, 8000]
    written += [f"{draws.randint(1, 9999) / 10 ** draws.randint(0, 3)}{draws.choice(suffixes)}" for _ in range(200)]
    containers = [
        {"name": f"c{at}", "image": "x", "resources": {"requests": {"cpu": each}}} for at, each in enumerate(written)
    ]
    volumes = [{"name": f"v{at}", "emptyDir": {"sizeLimit": each}} for at, each in enumerate(written)]
    sent = pod("x", containers=containers, volumes=volumes, automountServiceAccountToken=False)
    spec = try_pod(plane.admin, sent).pod["spec"]
    assert [canonical(each, 3) for each in written] == [c["resources"]["requests"]["cpu"] for c in spec["containers"]]
    assert [canonical(each, 9) for each in written] == [volume["emptyDir"]["sizeLimit"] for volume in spec["volumes"]]
