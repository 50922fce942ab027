"""Manifests as people write them, and matchers over every field that a `where` may read at admission."""

from random import Random

from tests.builders import expression, obj, template, workload

KINDS = ("Pod", "Deployment", "StatefulSet", "Job", "CronJob", "ReplicaSet", "ReplicationController")
GPU = 'resources.limits."nvidia.com/gpu"'
TOKEN_PATH = "/var/run/secrets/kubernetes.io/serviceaccount"


def in_containers(*tests):
    return [f"spec.containers[?{test}]" for test in tests]


ORDINARY = [
    *in_containers(f"{GPU} == '8'", f"to_number({GPU}) >= `2`", GPU, "resources.requests.\"nvidia.com/gpu\" == '1'"),
    *in_containers("imagePullPolicy == 'Always'", "starts_with(image, 'reg')", "name == 'side'", "workingDir == null"),
    *in_containers("stdin == `false`", "tty != null", "command == null", "contains(args || `[]`, '')", "lifecycle"),
    *in_containers("livenessProbe", "readinessProbe || startupProbe", "env[?value == '']", "env[?valueFrom]"),
    *in_containers("envFrom[?configMapRef.name == 'c' || secretRef]", "ports[?protocol == 'TCP']", "ports[?hostPort]"),
    *in_containers("ports[?hostIP != null || name != null]", "volumeMounts[?readOnly == `false`]", "resources != null"),
    *in_containers("volumeMounts[?mountPath == '/data' && subPath == null]", "resources.claims == null"),
    *in_containers("securityContext.privileged == `false`", "securityContext.capabilities.add != null"),
    *in_containers("securityContext.runAsUser == `0`", "securityContext.capabilities"),
    *("spec.initContainers == null", "spec.initContainers[?restartPolicy == 'Always']", "spec.resourceClaims != null"),
    *("spec.initContainers[?imagePullPolicy == 'IfNotPresent']", "length(spec.containers[].env[]) == `1`"),
    *("spec.hostNetwork == `false`", "spec.hostPID != null || spec.hostIPC", "spec.hostUsers == `true`"),
    *("spec.shareProcessNamespace == `false`", "spec.automountServiceAccountToken == null", "spec.os.name == 'linux'"),
    *("spec.terminationGracePeriodSeconds == `30`", "spec.activeDeadlineSeconds", "spec.securityContext != null"),
    *("spec.securityContext.fsGroup == `0`", "spec.dnsPolicy == 'ClusterFirst'", "spec.restartPolicy == 'Always'"),
    *("spec.schedulerName == 'default-scheduler'", "spec.serviceAccountName == 'default'", "spec.runtimeClassName"),
    *("spec.serviceAccountName == 'robot'", "spec.topologySpreadConstraints != null", "spec.hostname != null"),
    *("spec.volumes[?emptyDir.sizeLimit == '1Gi']", "spec.volumes[?emptyDir != null]", "spec.volumes[?emptyDir]"),
    *("spec.volumes[?hostPath.type == '']", "spec.volumes[?configMap || secret.secretName || nfs || csi]"),
    *("spec.volumes[?persistentVolumeClaim]", "length(spec.volumes[?persistentVolumeClaim] || `[]`) > `1`"),
    *("spec.volumes[?downwardAPI || ephemeral]", "spec.subdomain == 'svc'", "spec.resources.limits.cpu == '64'"),
    *("metadata.ownerReferences[?kind == 'ReplicaSet' && controller]", "metadata.ownerReferences[0].kind == 'Job'"),
    *(
        "metadata.ownerReferences[?apiVersion == 'apps/v1' && uid]",
        "metadata.ownerReferences[?starts_with(name, 'job')]",
    ),
    *(
        "starts_with(metadata.generateName || 'none', 'stateful')",
        "metadata.generateName",
        'metadata.labels."job-name"',
    ),
    *('metadata.labels."pod-template-hash"', "metadata.annotations.note == ''", "metadata.namespace == 'plain'"),
    'metadata.annotations."batch.kubernetes.io/job-completion-index"',
]
"""The manifest alone decides these."""

OTHERS = [
    *in_containers(*(f"resources.requests.cpu == '{each}'" for each in ("8", "500m", "1500m", "1m", "1.500", "100m"))),
    *in_containers(*(f"resources.limits.memory == '{each}'" for each in ("1Gi", "1536Mi", "1G", "1e9", "129e6"))),
    *in_containers("resources.limits", "resources.requests == null", "length(resources.limits || `{}`) == `2`"),
    *in_containers(f"{GPU} && to_number(resources.requests.cpu) > `4`", "resources", "volumeMounts == null"),
    *in_containers("volumeMounts[?readOnly]", "length(volumeMounts || `[]`) == `2`", "volumeMounts[0].name == 'data'"),
    *("spec.priority == `0`", "spec.priority > `100`", "spec.priorityClassName == 'usual'", "spec.priorityClassName"),
    *("spec.preemptionPolicy == 'Never'", "spec.overhead.cpu == '250m'", "spec.nodeSelector == null"),
    *("spec.tolerations[?tolerationSeconds == `300`]", "length(spec.tolerations[?key == 'gpu'] || `[]`) == `1`"),
    *("spec.tolerations[?operator == null]", "spec.tolerations[?key == 'node.kubernetes.io/not-ready' && !value]"),
    *(
        "spec.volumes == null",
        "spec.volumes[?projected]",
        "spec.volumes[0].name == 'data'",
        "spec.volumes[?nfs] == null",
    ),
    *("length(spec.volumes || `[]`) > `1`", "contains(spec.volumes[].name || `[]`, 'data')", "spec.imagePullSecrets"),
    *("spec.imagePullSecrets[?name == 'pull']", "spec.resources.requests.cpu == '64'", "!(spec.volumes[?projected])"),
    *("ends_with(spec.hostname || '', '-0')", "ends_with(metadata.generateName || '', '-0-')"),
    *("length(metadata.labels || `{}`) > `3`", 'metadata.annotations."kubernetes.io/limit-ranger"'),
    "spec.volumes[?persistentVolumeClaim.claimName == 'data-statefulset-2-0']",
    {"nodeSelector": {"runtime": "fast"}},
    {"annotations": {"batch.kubernetes.io/job-completion-index": "0"}},
    {"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "plain"}}},
    {"workloads": ["deploy/deployment-1", "job/job-3"]},
    *(
        {"labelSelector": {"matchExpressions": [each]}}
        for each in (
            expression("job-name", "In", "job-3", "job-10"),
            expression("batch.kubernetes.io/controller-uid", "Exists"),
            expression("apps.kubernetes.io/pod-index", "In", "0"),
            expression("statefulset.kubernetes.io/pod-name", "NotIn", "statefulset-2-0"),
            expression("pod-template-hash", "DoesNotExist"),
        )
    ),
]
MATCHERS = [each if isinstance(each, dict) else {"where": each} for each in (*ORDINARY, *OTHERS)]


def surroundings():
    """What the cluster holds that admission reads. Only the namespace `limited` has a LimitRange."""
    scheduling = {"nodeSelector": {"runtime": "fast"}, "tolerations": [{"key": "gpu", "operator": "Exists"}]}
    limits = {"type": "Container", "max": {"memory": "64Gi"}, "defaultRequest": {"cpu": "0.1", "memory": "1Mi"}}
    robot = {"automountServiceAccountToken": False, "imagePullSecrets": [{"name": "pull"}]}
    return [
        *(obj("Namespace", name) for name in ("plain", "limited")),
        *(obj("ServiceAccount", "robot", namespace=name, **robot) for name in ("plain", "limited")),
        obj("LimitRange", "limits", namespace="limited", spec={"limits": [limits]}),
        obj("PriorityClass", "high", value=1000, preemptionPolicy="Never"),
        obj("RuntimeClass", "fast", handler="fast", overhead={"podFixed": {"cpu": "0.25"}}, scheduling=scheduling),
    ]


class Manifests(Random):
    def some(self, chance=0.3, **choices):
        return {field: self.choice(values) for field, values in choices.items() if self.random() < chance}

    def container(self, name, port):
        amounts = self.some(
            0.75,
            cpu=["8000m", 8, "8", 0.5, "0.5", 1.5, "1.500", "0.0001", "8.0"],
            memory=["1024Mi", "1.5Gi", "1000M", "1e9", 1000000000, "129e6", "1048576Ki", "0.129e9"],
        )
        gpus = self.some(0.5, **{"nvidia.com/gpu": [1, "1", 8, "8000m", "2.0"]})
        resources = self.choice([{"limits": amounts | gpus}, {"requests": amounts, "limits": amounts | gpus}])
        images = ["app", "app:latest", "app:1", "registry:5000/app", f"app@sha256:{'0' * 64}"]
        probe = {"exec": {"command": ["true"]}}
        return {"name": name, "image": self.choice(images), "resources": resources} | self.some(
            imagePullPolicy=["", "Never", None],
            workingDir=["", "/w"],
            stdin=[False, True],
            tty=[False, True],
            command=[[], ["run"], None],
            args=[[""], []],
            lifecycle=[{}, {"preStop": probe}],
            env=[[], [{"name": "A", "value": ""}], [{"name": "A", "value": "1"}]],
            envFrom=[[{"configMapRef": {"name": "c"}}], []],
            ports=[[{"containerPort": port}], [{"containerPort": port, "hostPort": 0, "name": "", "hostIP": ""}]],
            volumeMounts=[
                [{"name": "data", "mountPath": "/data", "readOnly": False, "subPath": ""}],
                [{"name": "data", "mountPath": TOKEN_PATH}],
            ],
            securityContext=[{}, {"privileged": False, "runAsUser": 0}, {"capabilities": {"add": []}}],
            **dict.fromkeys(["livenessProbe", "startupProbe"] if name != "init" else [], (probe,)),
        )

    def pod_spec(self):
        containers = [self.container(name, 80 + at) for at, name in enumerate(["main", "side"][: self.randint(1, 2)])]
        init = self.container("init", 90) | {"restartPolicy": "Always"}
        sources = [{}, {"emptyDir": {"sizeLimit": "1024Mi"}}, {"emptyDir": {"medium": ""}}, {"hostPath": {"path": "/"}}]
        sources += [{"configMap": {"name": "c"}}, {"downwardAPI": {}}]
        needs_volume = any("volumeMounts" in each for each in (*containers, init))
        spec = {"containers": containers, "volumes": [{"name": "data", **self.choice(sources)}] * needs_volume}
        not_ready = {"key": "node.kubernetes.io/not-ready", "value": "x", "effect": "NoExecute"}
        return (
            spec
            | self.some(
                initContainers=[[], [init]],
                hostNetwork=[False, True],
                hostPID=[False],
                shareProcessNamespace=[False],
                automountServiceAccountToken=[False, True],
                terminationGracePeriodSeconds=[0, 30],
                securityContext=[{}, {"fsGroup": 0}],
                dnsPolicy=["", "Default"],
                schedulerName=["", "other"],
                priorityClassName=["", "high"],
                nodeSelector=[{}, {"zone": "z"}],
                hostname=["", "own"],
                subdomain=["", "own"],
                os=[{"name": "linux"}],
                imagePullSecrets=[[], [{"name": "own"}]],
                tolerations=[[], [{"key": "gpu", "operator": "", "value": ""}], [not_ready], [{"operator": "Exists"}]],
                topologySpreadConstraints=[[]],
                resourceClaims=[[]],
                **{self.choice(["serviceAccount", "serviceAccountName"]): ["robot", "robot", ""]},
            )
            | self.some(0.12, runtimeClassName=["fast"], resources=[{"limits": {"cpu": "64000m"}}])
        )

    def manifest(self, number):
        kind, namespace = KINDS[number % len(KINDS)], self.choice(["plain", "limited"])
        name, annotations = f"{kind.lower()}-{number}", self.choice([{}, {"note": ""}])
        if kind == "Pod":
            made = holder = obj(kind, name, namespace=namespace, labels={"app": name}, spec=self.pod_spec())
        else:
            made = workload(kind, name, namespace=namespace, **self.pod_spec())
            holder = template(made)
        holder["metadata"]["annotations"] = annotations
        if namespace == "limited":  # the LimitRange could raise the containers' requests above those of the pod
            holder["spec"].pop("resources", None)
        if kind == "StatefulSet":
            size = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
            claims = [{"metadata": {"name": each}, "spec": size} for each in ("data", "logs")[: self.randint(0, 2)]]
            made["spec"] |= {"serviceName": "svc", "volumeClaimTemplates": claims}
        if kind in ("Job", "CronJob") and self.random() < 0.5:
            made["spec"].get("jobTemplate", made)["spec"] |= {"completionMode": "Indexed", "completions": 1}
        del made["metadata"]["uid"]
        return made
