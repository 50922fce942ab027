"""The storage of a random cluster: classes, volumes, claims, capacities and attach limits."""

from tests.builders import expression, obj, term

ZONE, BETA_ZONE = "topology.kubernetes.io/zone", "failure-domain.beta.kubernetes.io/zone"
DISKS, POOLED, EBS = "disks.example.com", "pooled.example.com", "ebs.csi.aws.com"
EBS_ZONE = "topology.ebs.csi.aws.com/zone"
_IN_TREE = {
    "awsElasticBlockStore": ("volumeID", "kubernetes.io/aws-ebs", EBS),
    "gcePersistentDisk": ("pdName", "kubernetes.io/gce-pd", "pd.csi.storage.gke.io"),
    "portworxVolume": ("volumeID", "kubernetes.io/portworx-volume", "pxd.portworx.com"),
}
BOUND_CLAIMS, UNBOUND_CLAIMS = 5, 6


def storage_class(name, provisioner, mode="WaitForFirstConsumer", **fields):
    return obj("StorageClass", name, provisioner=provisioner, volumeBindingMode=mode, **fields)


class RandomStorage:
    def __init__(self, dice):
        self._dice = dice

    def surroundings(self, nodes):
        dice = self._dice
        zones = [{"matchLabelExpressions": [{"key": ZONE, "values": dice.some("abc")}]}]
        yield storage_class("local", "kubernetes.io/no-provisioner")
        yield storage_class(
            "zonal", DISKS, allowedTopologies=zones, annotations={"storageclass.kubernetes.io/is-default-class": "true"}
        )
        yield from (storage_class("pooled", POOLED), storage_class("old", "kubernetes.io/aws-ebs"))
        yield storage_class("immediate", DISKS, "Immediate")
        yield obj("CSIDriver", POOLED, spec={"storageCapacity": True})
        for name in nodes:
            yield from self._of_node(name)
        for namespace in dice.namespaces:
            for index in range(BOUND_CLAIMS):
                yield from self._bound(namespace, f"data-{index}")
            for index in range(UNBOUND_CLAIMS):
                selected = dice.maybe(0.1, **{"volume.kubernetes.io/selected-node": lambda: dice.choice(nodes)})
                yield obj(
                    "PersistentVolumeClaim",
                    f"new-{index}",
                    namespace=namespace,
                    annotations=selected,
                    spec=self._claim_spec(),
                )

    def _of_node(self, name):
        dice = self._dice
        drivers = [
            {
                "name": driver,
                "nodeID": name,
                **dice.maybe(0.7, allocatable=lambda: {"count": dice.choice([0, 1, 1, 2])}),
            }
            for driver in (DISKS, *(each[2] for each in _IN_TREE.values()))
        ]
        migrated = dice.maybe(
            0.5,
            **{"storage.alpha.kubernetes.io/migrated-plugins": lambda: ",".join(each[1] for each in _IN_TREE.values())},
        )
        if dice.random() < 0.9:
            yield obj("CSINode", name, annotations=migrated, spec={"drivers": drivers})
        if dice.random() < 0.2:
            source = {"persistentVolumeName": f"{dice.choice(dice.namespaces)}-data-{dice.randrange(BOUND_CLAIMS)}"}
            yield obj("VolumeAttachment", name, spec={"attacher": DISKS, "nodeName": name, "source": source})
        sizes = dice.maybe(0.8, capacity=self._size) | dice.maybe(0.3, maximumVolumeSize=self._size)
        place = dice.choice(
            [{"matchLabels": {"kubernetes.io/hostname": name}}] * 6 + [term(expression(ZONE, "In", "a"))]
        )
        yield obj(
            "CSIStorageCapacity",
            name,
            namespace=dice.namespaces[0],
            storageClassName="pooled",
            nodeTopology=place,
            **sizes,
        )
        for index in range(dice.randint(0, 3)):
            spec = {"capacity": {"storage": self._size()}, "accessModes": self._modes(), "local": {"path": "/data"}}
            spec |= {"storageClassName": dice.choice(["local"] * 4 + ["zonal"])}
            spec["nodeAffinity"] = {
                "required": {"nodeSelectorTerms": [term(expression("kubernetes.io/hostname", "In", name))]}
            }
            spec |= dice.maybe(
                0.1,
                volumeMode=lambda: "Block",
                claimRef=lambda: {"namespace": dice.namespaces[0], "name": f"new-{dice.randrange(UNBOUND_CLAIMS)}"},
            )
            labels, phase = dice.maybe(0.5, fast=lambda: "yes"), dice.choice(["Available"] * 9 + ["Released"])
            yield obj("PersistentVolume", f"{name}-{index}", labels=labels, spec=spec, status={"phase": phase})

    def _size(self):
        return self._dice.choice(["1Gi", "5Gi", "5Gi", "10G"])

    def _modes(self):
        return self._dice.choice([["ReadWriteOnce"]] * 6 + [["ReadWriteOnce", "ReadOnlyMany"]])

    def _claim_spec(self):
        dice = self._dice
        spec = {"accessModes": self._modes(), "resources": {"requests": {"storage": self._size()}}}
        names = ["local", "zonal", "pooled"] * 6 + ["old", "old", "immediate", "missing"]
        spec |= dice.maybe(0.9, storageClassName=lambda: dice.choice(names))
        return spec | dice.maybe(0.1, volumeMode=lambda: "Block", selector=lambda: {"matchLabels": {"fast": "yes"}})

    def _disk(self, name):
        source = self._dice.choice(list(_IN_TREE))
        return {source: {_IN_TREE[source][0]: f"vol-{name}"}}

    def _bound(self, namespace, name):
        dice = self._dice
        modes = [dice.choice(["ReadWriteOnce", "ReadWriteOnce", "ReadWriteOncePod"])]
        size, volume = {"storage": "1Gi"}, f"{namespace}-{name}"
        source = self._disk(volume) if dice.random() < 0.35 else {"csi": {"driver": DISKS, "volumeHandle": volume}}
        spec = {"capacity": size, "accessModes": modes, **source}
        spec |= dice.maybe(0.4, nodeAffinity=lambda: {"required": {"nodeSelectorTerms": dice.node_terms(valid=True)}})
        # GCE can't translate a disk whose zones name no region.
        zones = dice.maybe(
            0.3 * ("gcePersistentDisk" not in source),
            **dict.fromkeys((ZONE, BETA_ZONE), lambda: "__".join(dice.some("abc"))),
        )
        yield obj("PersistentVolume", volume, labels=zones, spec=spec)
        claim = {"accessModes": modes, "resources": {"requests": size}, "volumeName": volume}
        yield obj(
            "PersistentVolumeClaim",
            name,
            namespace=namespace,
            annotations={"pv.kubernetes.io/bind-completed": "yes"},
            spec=claim,
        )

    def volumes(self, *, is_waiting):
        """One or two volumes for a pod."""
        dice = self._dice

        def one():
            chance = dice.random()
            if chance < 0.2:
                [(source, fields)] = self._disk("inline").items()
                return {source: fields | {"readOnly": dice.random() < 0.3}}
            if is_waiting and chance < 0.33:
                return {"ephemeral": {"volumeClaimTemplate": {"spec": self._claim_spec()}}}
            is_new = chance < (0.6 if is_waiting else 0.25)
            name = f"new-{dice.randrange(UNBOUND_CLAIMS)}" if is_new else f"data-{dice.randrange(BOUND_CLAIMS)}"
            return {"persistentVolumeClaim": {"claimName": name if dice.random() < 0.97 else "missing"}}

        distinct = {str(each): each for each in (one() for _ in range(dice.choice([1, 1, 2])))}
        return [{"name": f"v{index}", **each} for index, each in enumerate(distinct.values())]
