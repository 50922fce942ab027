"""Seeded random rules and pods for the admission policies, drawn from few values so that they often meet."""

import itertools
from random import Random

from tests.builders import PREFERRED, container, expression, name_term, node, obj, pod, required, rule, term

NAMESPACES = {"ml-a": {"tier": "gold"}, "ml-b": {}, "web1": {"tier": "free"}, "web-2": {"tier": "gold"}, "ops": {}}
NODE_LABELS = {"pool": ["a", "b", "c"], "zone": ["z1", "z2", ""], "example.com/spot": ["yes"]}
POD_LABELS = {"app": ["x", "y"], "example.com/rank": ["1", "07", "2.5", "1e1", "1_0", "nan", "high"]}
ODD_TEXTS = ["it's", 'say "hi"', "back\\slash", "two\nlines", "é😀", "' || true || '", " 5\n", ""]
GPU = "nvidia.com/gpu"
GATE, CLASS = {"name": "kubectl-pool/queue"}, "deviceclass.resource.kubernetes.io/"
_OTHER_GATE = {"name": "example.com/other"}
EXPRESSIONS = [
    f'spec.containers[?resources.limits."{GPU}"]',
    f'spec.containers[?to_number(resources.limits."{GPU}") > `1`]',
    f'length(spec.containers[].resources.limits."{GPU}") == `2`',
    "metadata.labels.app == 'x' || !(metadata.labels.app)",
    "metadata.labels.app != 'x' && spec.hostNetwork == null",
    "metadata.labels.app == metadata.annotations.note",
    'to_number(metadata.labels."example.com/rank") >= `2.5`',
    "to_number(metadata.annotations.note) == `5`",
    "metadata.annotations.note && contains(metadata.annotations.note, 's')",
    "starts_with(metadata.annotations.note || '', 'it\\'s')",
    "(metadata.labels.app || metadata.annotations.note) == 'y'",
    "(metadata.labels.app || 'x') == 'x'",
    "ends_with(spec.containers[0].image, ':2') && length(spec.containers) < `2`",
    "spec.containers[1].name",
    "spec.containers[?starts_with(image, 'example.com/b')] | length(@) > `0`",
    "contains(spec.containers[].image, 'example.com/b:2')",
    'contains(`["x", "z"]`, metadata.labels.app)',
    "spec.containers[].env[?name == 'MODE' && value != 'slow'][]",
    "spec.containers[*].env[?name == 'ABSENT']",
    "spec.containers[].env[] | [?value == 'fast']",
    "length(spec.containers[].env[].name) >= `2`",
    "spec.containers[?ports[?containerPort == `80`]]",
    "length(spec.initContainers || `[]`) > `0`",
    "spec.hostNetwork == `true`",
    "spec.containers[].args[] | [?to_number(@) < `3` || (length(@) > `4` && ends_with(@, 'bose'))]",
    "metadata.annotations.note && length(metadata.annotations.note) == `2`",
    "spec.activeDeadlineSeconds < `100`",
    "spec.priority",
    "!(spec.nodeSelector) && metadata.namespace != 'ops'",
    "spec.tolerations[?key == 'own']",
    "metadata.ownerReferences[?kind == 'Job']",
    "length(metadata.labels || `{}`) > `2`",
]
_GLOBS = ["ml-*", "web?", "*-[a2]", "[!m]*", "ops", "web-2", "m*b", "[z-a]*", "web[", "*"]

NODES = [
    node(f"n{index}", {key: value for key, value in zip(NODE_LABELS, values, strict=True) if value is not None})
    for index, values in enumerate(itertools.product(*([*values, "other", None] for values in NODE_LABELS.values())))
]
_NAMED_NODES = ["n0", "n7", "n21", "n74"]


def owners(namespace):
    """Workloads, of which those with no children control pods."""
    web, api = (obj("Deployment", name, namespace=namespace) for name in ("web", "web-api"))
    sets = [
        obj("ReplicaSet", f"{each['metadata']['name']}-5d8", namespace=namespace, owner=each) for each in (web, api)
    ]
    others = [obj(kind, "web", namespace=namespace) for kind in ("StatefulSet", "Job", "DaemonSet")]
    others += [
        obj(kind, "web", namespace=namespace, api_version="apps.kruise.io/v1") for kind in ("StatefulSet", "DaemonSet")
    ]
    return [web, api, *sets, *others]


class Draws(Random):
    def some(self, items, least=1, most=2):
        return self.sample(list(items), self.randint(least, min(most, len(items))))

    def maybe(self, chance, **fields):
        return fields if self.random() < chance else {}

    def pairs(self, choices, least=1, most=2):
        return {key: self.choice(choices[key]) for key in self.some(choices, least, most)}

    def requirement(self, choices):
        key, operator = self.choice(list(choices)), self.choice(["In", "In", "In", "NotIn", "Exists", "DoesNotExist"])
        return expression(key, operator, *(self.some(choices[key]) if "In" in operator else ()))

    def selector(self, choices):
        if self.random() < 0.5:
            return {"matchLabels": self.pairs(choices)}
        return {"matchExpressions": [self.requirement(choices) for _ in range(self.randint(1, 2))]}

    def matcher(self):
        fields = {
            "namespaces": self.some(_GLOBS),
            "namespaceSelector": self.selector({"tier": ["gold", "free"]}),
            "labelSelector": self.selector(POD_LABELS),
            "annotations": {"note": self.choice(ODD_TEXTS)},
            "nodeSelector": self.pairs(NODE_LABELS, 1, 1),
            "schedulerName": self.choice(["default-scheduler", "volcano"]),
            "workloads": self.some(
                ["deploy/web", "sts/web", "job/web", "rs/web-5d8", "statefulset.apps.kruise.io/web"]
            ),
            "where": self.choice(EXPRESSIONS),
        }
        names = self.some([*fields, "where", "where"])
        return {"all": True} if self.random() < 0.03 else {name: fields[name] for name in names}

    def rules(self):
        names = [f"p{index}" for index in range(self.randint(3, 6))]
        pools = [
            rule(
                "Pool",
                name,
                precedence=self.randint(0, 2),
                nodes={"all": True} if self.random() < 0.05 else {"labelSelector": self.selector(NODE_LABELS)},
                pods=[self.matcher() for _ in range(self.randint(1, 2))],
                **self.maybe(0.5, lendTo=self.some(names, 0, 3)),
                **self.maybe(0.4, borrowFrom=self.some(names, 0, 3)),
            )
            for name in names
        ]
        pins = [self._pin_policy(f"pin{index}", names) for index in range(self.randint(1, 4))]
        for each in pools:
            each["spec"] |= self.maybe(
                0.3, queue={"resources": self.some([GPU, GPU, "example.com/fpga", "cpu", "tpu"])}
            )
        return [*pools, *pins]

    def _pin_policy(self, name, pools):
        home = self.choice(pools)
        tolerations = [
            {"key": "gpu", "operator": "Exists"},
            {"key": "spot", "value": "yes", "effect": "NoExecute", "tolerationSeconds": 60},
        ]
        return rule(
            "PinPolicy",
            name,
            pods=[self.choice([{"home": home}, self.matcher(), self.matcher() | {"home": home}])],
            target=self.choice(
                [{"pool": home}, {"pool": self.choice(pools)}, {"nodes": self.some(_NAMED_NODES, 1, 3)}]
            ),
            **self.maybe(0.25, mode="Preferred"),
            **self.maybe(0.5, tolerations=self.some(tolerations)),
        )

    def pod(self, name):
        namespace = "kube-system" if self.random() < 0.02 else self.choice(list(NAMESPACES))
        owner = self.choice(owners(namespace)[2:]) if self.random() < 0.4 else None
        labels = self.pairs(POD_LABELS, 0, 2) | ({"pod-template-hash": "5d8"} if owner else {})
        spec = {
            **self.maybe(0.3, nodeSelector=self.pairs(NODE_LABELS)),
            **self.maybe(0.45, affinity=self._affinity()),
            **self.maybe(0.2, schedulerName="volcano"),
            **self.maybe(0.2, hostNetwork=True),
            **self.maybe(0.3, activeDeadlineSeconds=self.choice([5, 500])),
            **self.maybe(0.2, initContainers=[self._init_container()]),
            **self.maybe(0.3, tolerations=[{"key": self.choice(["own", "gpu"]), "operator": "Exists"}]),
            **self.maybe(0.02, priorityClassName="system-cluster-critical"),
            **self.maybe(0.1, resourceClaims=[{"name": "device", "resourceClaimName": "device"}]),
            **self.maybe(0.1, resources={"limits": {"cpu": "2"}}),
        }
        named = self.choice(_NAMED_NODES) if self.random() < 0.06 else None
        spec |= self.maybe(0 if named else 0.2, schedulingGates=self.some([GATE, _OTHER_GATE]))
        return pod(
            name,
            named,
            namespace=namespace,
            labels=labels,
            owner=owner,
            containers=[self._container(index) for index in range(self.randint(1, 2))],
            **self.maybe(0.6, annotations={"note": self.choice([*ODD_TEXTS, "x", "y"])}),
            **spec,
        )

    def _init_container(self):
        requests = self.choice([None, {"cpu": "0m"}, {"cpu": "1m"}, {"example.com/fpga": "1"}, {f"{CLASS}tpu": "1"}])
        return container("init", requests, **self.maybe(0.5, restartPolicy="Always"))

    def _container(self, index):
        env = [{"name": "MODE", **self.maybe(0.7, value=self.choice(["fast", "slow"]))}, {"name": "OTHER"}]
        return container(
            f"c{index}",
            self.choice([None, {GPU: "0"}, {GPU: "1"}, {GPU: "2"}]),
            image=self.choice(["example.com/a:1", "example.com/b:2"]),
            **self.maybe(0.5, env=self.some(env)),
            **self.maybe(0.4, args=self.some(["-1", "7", "--verbose", "bose"])),
            **self.maybe(0.3, ports=[{"containerPort": 80 + index}]),
        )

    def _affinity(self):
        affinity = (
            required(*(self._term() for _ in range(self.randint(1, 3))))
            if self.random() < 0.9
            else {"nodeAffinity": {}}
        )
        if self.random() < 0.2:
            affinity["nodeAffinity"][PREFERRED] = [{"weight": 5, "preference": term(self.requirement(NODE_LABELS))}]
        return affinity

    def _term(self):
        choices = NODE_LABELS | {"kubernetes.io/hostname": _NAMED_NODES}
        labels = term(*(self.requirement(choices) for _ in range(self.randint(1, 2))))
        name = name_term(self.choice(_NAMED_NODES), self.choice(["In", "NotIn"]))
        return self.choices([labels, labels | name, name, {}], [14, 2, 2, 1])[0]
