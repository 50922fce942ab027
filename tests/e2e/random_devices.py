"""The devices of a random cluster, and the claims of its pods."""

from tests.builders import expression, term
from tests.devices import (
    DRIVER,
    attribute,
    claim,
    claim_template,
    device,
    device_class,
    resource_slice,
    wanting,
)

NIC_DRIVER, EXTENDED = "nic.example.com", "example.com/accelerator"
CLASSES = [
    device_class("gpu", extendedResourceName=EXTENDED),
    device_class("large", f'device.capacity["{DRIVER}"].memory.compareTo(quantity("80Gi")) >= 0'),
    device_class("nic", driver=NIC_DRIVER),
]
_SELECTORS = [
    f'{attribute("model")} == "h100"',
    f'{attribute("model")}.startsWith("a") || {attribute("index")} > 1',
    f'{attribute("model")}.upperAscii().matches("^[AH]1")',
    f"{attribute('index')} in [0, 3]",
    f'{attribute("version")}.isGreaterThan(semver("1.9.0"))',
    f"{attribute('version')}.minor() == 10",
    f'device.capacity["{DRIVER}"].memory == quantity("40960Mi")',
    f'device.capacity["{DRIVER}"].memory.add(quantity("1Gi")).isLessThan(quantity("81Gi"))',
    f"has({attribute('ecc')}) && {attribute('ecc')}",
    f"{attribute('?ecc')}.orValue(true)",
    '!has(device.attributes["other.example.com"].x)',
    f'!("other.io" in device.attributes && device.attributes["other.io"].x == 1) && {attribute("index")} == 0',
    f'cel.bind(gpu, device.attributes["{DRIVER}"], gpu.index < 2 && gpu.model != "l4")',
]
_FAILING = [
    attribute("ecc"),
    f"{attribute('model')} > 1",
    f'{attribute("index")} == 0 || device.attributes["other.example.com"].x',
]


class RandomDevices:
    def __init__(self, dice):
        self._dice = dice
        self.free = {}
        """For each node, the names of its GPUs that no claim has yet."""

    def surroundings(self, nodes):
        dice = self._dice
        for name in nodes:
            gpus = [self._gpu(index) for index in range(dice.choice([0, 2, 4, 4, 6]))]
            self.free[name] = [each["name"] for each in gpus]
            if gpus and dice.random() < 0.2:
                yield resource_slice(name, 8, generation=0)
            if gpus and dice.random() < 0.3:
                yield from (resource_slice(name, gpus[part::2], name=f"{name}-{part}", slices=2) for part in (0, 1))
            elif gpus:
                yield resource_slice(name, gpus)
            if dice.random() < 0.4:
                yield resource_slice(name, [self._nic(index) for index in range(2)], driver=NIC_DRIVER)
        reach = {"nodeSelectorTerms": [term(expression("disk", "Exists"))]}
        yield resource_slice(None, [self._nic(0)], driver=NIC_DRIVER, nodeSelector=reach)
        for namespace in dice.namespaces:
            yield claim("shared", wanting(2), namespace=namespace)

    def _gpu(self, index):
        dice = self._dice
        own = {"model": dice.choice(["a100", "h100", "l4"]), "index": index} | dice.maybe(
            0.8, ecc=lambda: dice.random() < 0.7
        )
        shared = dice.maybe(0.9, **{"example.com/root": lambda: dice.choice("pq")})
        return device(f"gpu-{index}", dice.choice(["40Gi", "80Gi"]), dice.choice(["1.2.0", "1.10.0"]), **own, **shared)

    def _nic(self, index):
        return device(f"nic-{index}", **{"example.com/root": self._dice.choice("pq")})

    def _request(self, *, may_want_all=True):
        dice = self._dice
        of = dice.choice(["gpu"] * 12 + ["large"] * 4 + ["nic"] * 3)
        expressions = dice.some(_SELECTORS, 1) if of != "nic" and dice.random() < 0.5 else []
        expressions += [dice.choice(_FAILING)] if of != "nic" and dice.random() < 0.12 else []
        count = "All" if may_want_all and dice.random() < 0.1 else dice.choice([1, 1, 1, 2, 2, 3])
        return wanting(count, *expressions, of=of if dice.random() < 0.99 else "missing")

    def template(self, name, namespace):
        dice = self._dice
        requests = [
            [self._request(), self._request(may_want_all=False)] if dice.random() < 0.2 else self._request()
            for _ in range(dice.choice([1, 1, 2]))
        ]
        constraint = {"matchAttribute": dice.choice(["example.com/root", f"{DRIVER}/model"])}
        constraint |= dice.maybe(0.3, requests=lambda: ["r0"])
        return claim_template(name, *requests, namespace=namespace, **dice.maybe(0.3, constraints=lambda: [constraint]))

    def take(self, node, most=2):
        """Some of the node's free GPUs, which are then no longer free."""
        free = self.free[node]
        return [free.pop(self._dice.randrange(len(free))) for _ in range(min(self._dice.randint(1, most), len(free)))]
