# A made-up shared GPU cluster, in the form that `kubectl get -o yaml` prints, cut down to what matters.
# The spot node batch-2 has just gone, so the standing of its pod is Unknown.
apiVersion: v1
kind: List
items:
- apiVersion: v1
  kind: Namespace
  metadata:
    name: analytics
    uid: 996ad860-2a9a-504f-8861-aeafd0b2ae29
    labels: {kubernetes.io/metadata.name: analytics}
- apiVersion: v1
  kind: Namespace
  metadata:
    name: kube-system
    uid: 59e06cf8-f390-5093-af2e-3685be593a25
    labels: {kubernetes.io/metadata.name: kube-system}
- apiVersion: v1
  kind: Namespace
  metadata:
    name: ml-speech
    uid: 391ada15-580c-5baa-b16f-eeb35d9b1122
    labels: {kubernetes.io/metadata.name: ml-speech}
- apiVersion: v1
  kind: Namespace
  metadata:
    name: ml-vision
    uid: 22fe83ae-a20f-54fc-b436-cec85c94c5e8
    labels: {kubernetes.io/metadata.name: ml-vision}
- apiVersion: v1
  kind: Namespace
  metadata:
    name: sandbox
    uid: b7d55bf4-7057-5113-85c8-141871bf7635
    labels: {kubernetes.io/metadata.name: sandbox}
- apiVersion: v1
  kind: Namespace
  metadata:
    name: shop
    uid: 1883fdfb-249b-58f5-b445-87dff6eabc06
    labels: {kubernetes.io/metadata.name: shop}
- apiVersion: scheduling.k8s.io/v1
  kind: PriorityClass
  metadata:
    name: batch
    uid: d6ed313e-533a-55a6-aa06-4c00bc132812
  value: 100
- apiVersion: scheduling.k8s.io/v1
  kind: PriorityClass
  metadata:
    name: standard
    uid: 9090025d-5d06-58f1-b79a-3690407024fc
  value: 1000
- apiVersion: scheduling.k8s.io/v1
  kind: PriorityClass
  metadata:
    name: high
    uid: 751af8b4-32a7-55bc-9fad-8bfbcbbf4237
  value: 10000
- apiVersion: scheduling.k8s.io/v1
  kind: PriorityClass
  metadata:
    name: system-node-critical
    uid: 305f5e8d-e48d-5c3a-8ce3-446622dd8a8a
  value: 2000001000
- apiVersion: v1
  kind: Node
  metadata:
    name: gpu-1
    uid: a4c08562-50fa-5599-939c-eb6f2a83a362
    labels: {kubernetes.io/hostname: gpu-1, topology.kubernetes.io/zone: a, accelerator: a100}
  spec:
    taints:
    - {key: nvidia.com/gpu, value: present, effect: NoSchedule}
  status:
    allocatable: {cpu: '64', memory: 512Gi, pods: '110', nvidia.com/gpu: '8'}
    conditions:
    - {type: Ready, status: 'True'}
- apiVersion: v1
  kind: Node
  metadata:
    name: gpu-2
    uid: d35aeaf3-5d1d-535a-a31a-22133ddf5f3d
    labels: {kubernetes.io/hostname: gpu-2, topology.kubernetes.io/zone: b, accelerator: a100}
  spec:
    taints:
    - {key: nvidia.com/gpu, value: present, effect: NoSchedule}
  status:
    allocatable: {cpu: '64', memory: 512Gi, pods: '110', nvidia.com/gpu: '8'}
    conditions:
    - {type: Ready, status: 'True'}
- apiVersion: v1
  kind: Node
  metadata:
    name: batch-1
    uid: 61c97311-bb14-5679-99fc-98497a701292
    labels: {kubernetes.io/hostname: batch-1, topology.kubernetes.io/zone: a, node-group: batch}
  status:
    allocatable: {cpu: '32', memory: 128Gi, pods: '110'}
    conditions:
    - {type: Ready, status: 'True'}
- apiVersion: v1
  kind: Node
  metadata:
    name: general-1
    uid: 1bb138f7-5f19-587c-8a25-fb174eabf441
    labels: {kubernetes.io/hostname: general-1, topology.kubernetes.io/zone: a, node-group: general}
  status:
    allocatable: {cpu: '16', memory: 64Gi, pods: '110'}
    conditions:
    - {type: Ready, status: 'True'}
- apiVersion: v1
  kind: Node
  metadata:
    name: general-2
    uid: be6c2a5f-4160-5145-8695-c628496b208d
    labels: {kubernetes.io/hostname: general-2, topology.kubernetes.io/zone: b, node-group: general}
  status:
    allocatable: {cpu: '16', memory: 64Gi, pods: '110'}
    conditions:
    - {type: Ready, status: 'True'}
- apiVersion: v1
  kind: Service
  metadata:
    name: web
    namespace: shop
    uid: c3205bf1-c929-5b45-af5a-42b59ab87391
  spec:
    selector: {app: web}
    ports:
    - {port: 80, targetPort: 8080}
- apiVersion: policy/v1
  kind: PodDisruptionBudget
  metadata:
    name: web
    namespace: shop
    uid: 6863109a-0444-5f87-b018-66483cb30f22
  spec:
    minAvailable: 1
    selector: {matchLabels: {app: web}}
  status: {currentHealthy: 2, desiredHealthy: 1, disruptionsAllowed: 1, expectedPods: 2}
- apiVersion: apps/v1
  kind: Deployment
  metadata:
    name: asr
    namespace: ml-speech
    uid: 9d58db4d-28b7-56fc-9b12-db9a3e9d0769
  spec:
    replicas: 1
    selector: {matchLabels: {app: asr}}
    template:
      metadata:
        labels: {app: asr, example.com/tier: silver}
      spec:
        containers:
        - name: asr
          image: registry.example.com/asr:1.4
          resources:
            requests: {cpu: '4', memory: 32Gi, nvidia.com/gpu: '1'}
            limits: {nvidia.com/gpu: '1'}
        priorityClassName: standard
        tolerations:
        - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
- apiVersion: apps/v1
  kind: Deployment
  metadata:
    name: render
    namespace: analytics
    uid: 29be4ef0-91eb-512b-8f83-360b6db38a83
  spec:
    replicas: 2
    selector: {matchLabels: {app: render}}
    template:
      metadata:
        labels: {app: render, example.com/class: batch}
      spec:
        containers:
        - name: render
          image: registry.example.com/render:1.4
          resources:
            requests: {cpu: '8', memory: 32Gi, nvidia.com/gpu: '2'}
            limits: {nvidia.com/gpu: '2'}
        priorityClassName: batch
        tolerations:
        - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
- apiVersion: apps/v1
  kind: Deployment
  metadata:
    name: web
    namespace: shop
    uid: ae5a160a-ca64-5557-a0d8-1fdd610d83e1
  spec:
    replicas: 2
    selector: {matchLabels: {app: web}}
    template:
      metadata:
        labels: {app: web}
      spec:
        containers:
        - name: web
          image: registry.example.com/web:1.4
          resources:
            requests: {cpu: '2', memory: 4Gi}
          ports:
          - {containerPort: 8080}
        priorityClassName: standard
- apiVersion: apps/v1
  kind: ReplicaSet
  metadata:
    name: asr-6d5f7
    namespace: ml-speech
    uid: 6fea451e-90db-5366-bbde-9a65b83f8f64
    ownerReferences:
    - apiVersion: apps/v1
      kind: Deployment
      name: asr
      uid: 9d58db4d-28b7-56fc-9b12-db9a3e9d0769
      controller: true
  spec:
    replicas: 1
    selector: {matchLabels: {app: asr, pod-template-hash: 6d5f7}}
    template:
      metadata:
        labels: {app: asr, example.com/tier: silver, pod-template-hash: 6d5f7}
      spec:
        containers:
        - name: asr
          image: registry.example.com/asr:1.4
          resources:
            requests: {cpu: '4', memory: 32Gi, nvidia.com/gpu: '1'}
            limits: {nvidia.com/gpu: '1'}
        priorityClassName: standard
        tolerations:
        - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
- apiVersion: apps/v1
  kind: ReplicaSet
  metadata:
    name: render-84c9b
    namespace: analytics
    uid: 46f64ca6-6094-51fc-bbbe-34e3333c5388
    ownerReferences:
    - apiVersion: apps/v1
      kind: Deployment
      name: render
      uid: 29be4ef0-91eb-512b-8f83-360b6db38a83
      controller: true
  spec:
    replicas: 2
    selector: {matchLabels: {app: render, pod-template-hash: 84c9b}}
    template:
      metadata:
        labels: {app: render, example.com/class: batch, pod-template-hash: 84c9b}
      spec:
        containers:
        - name: render
          image: registry.example.com/render:1.4
          resources:
            requests: {cpu: '8', memory: 32Gi, nvidia.com/gpu: '2'}
            limits: {nvidia.com/gpu: '2'}
        priorityClassName: batch
        tolerations:
        - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
- apiVersion: apps/v1
  kind: ReplicaSet
  metadata:
    name: web-7b8d4
    namespace: shop
    uid: 5429db33-2d2c-51e4-9b96-9918a6a67f07
    ownerReferences:
    - apiVersion: apps/v1
      kind: Deployment
      name: web
      uid: ae5a160a-ca64-5557-a0d8-1fdd610d83e1
      controller: true
  spec:
    replicas: 2
    selector: {matchLabels: {app: web, pod-template-hash: 7b8d4}}
    template:
      metadata:
        labels: {app: web, pod-template-hash: 7b8d4}
      spec:
        containers:
        - name: web
          image: registry.example.com/web:1.4
          resources:
            requests: {cpu: '2', memory: 4Gi}
          ports:
          - {containerPort: 8080}
        priorityClassName: standard
- apiVersion: apps/v1
  kind: StatefulSet
  metadata:
    name: trainer
    namespace: ml-vision
    uid: 7dbed579-ec83-5f9b-8aa3-1c40e858acfc
  spec:
    replicas: 2
    selector: {matchLabels: {app: trainer}}
    template:
      metadata:
        labels: {app: trainer, example.com/tier: gold}
      spec:
        containers:
        - name: trainer
          image: registry.example.com/trainer:1.4
          resources:
            requests: {cpu: '16', memory: 128Gi, nvidia.com/gpu: '4'}
            limits: {nvidia.com/gpu: '4'}
        priorityClassName: high
        tolerations:
        - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
- apiVersion: apps/v1
  kind: StatefulSet
  metadata:
    name: etl
    namespace: analytics
    uid: b0526112-ddde-5dbf-b887-9b6f93557007
  spec:
    replicas: 2
    selector: {matchLabels: {app: etl}}
    template:
      metadata:
        labels: {app: etl}
      spec:
        containers:
        - name: etl
          image: registry.example.com/etl:1.4
          resources:
            requests: {cpu: '12', memory: 48Gi}
        priorityClassName: batch
- apiVersion: apps/v1
  kind: DaemonSet
  metadata:
    name: dcgm-exporter
    namespace: kube-system
    uid: 08d2a401-c6d0-56d0-bfca-d8fe47a0ccde
  spec:
    selector: {matchLabels: {app: dcgm-exporter}}
    template:
      metadata:
        labels: {app: dcgm-exporter}
      spec:
        containers:
        - name: dcgm-exporter
          image: registry.example.com/dcgm-exporter:1.4
          resources:
            requests: {cpu: 100m, memory: 128Mi}
          ports:
          - {containerPort: 9400, hostPort: 9400}
        priorityClassName: system-node-critical
        nodeSelector: {accelerator: a100}
        tolerations:
        - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
  status: {desiredNumberScheduled: 2}
- apiVersion: batch/v1
  kind: CronJob
  metadata:
    name: report
    namespace: analytics
    uid: 21f6a510-8fff-5bed-9d0e-df7b2ca28db1
  spec:
    schedule: 0 9 * * *
    jobTemplate:
      spec:
        template:
          spec:
            containers:
            - name: report
              image: registry.example.com/report:1.4
              resources:
                requests: {cpu: '4', memory: 16Gi}
            priorityClassName: batch
            restartPolicy: Never
- apiVersion: batch/v1
  kind: Job
  metadata:
    name: finetune
    namespace: ml-speech
    uid: 05596e20-ebb9-571a-9f7c-250cbacfb499
  spec:
    parallelism: 1
    template:
      metadata:
        labels: {job-name: finetune}
      spec:
        containers:
        - name: finetune
          image: registry.example.com/finetune:1.4
          resources:
            requests: {cpu: '16', memory: 128Gi, nvidia.com/gpu: '4'}
            limits: {nvidia.com/gpu: '4'}
        priorityClassName: standard
        restartPolicy: Never
        tolerations:
        - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
  status: {startTime: '2026-03-12T09:00:00Z'}
- apiVersion: batch/v1
  kind: Job
  metadata:
    name: report-29555100
    namespace: analytics
    uid: 3eee96fe-b265-5e36-8d78-b2d50a9ac563
    ownerReferences:
    - apiVersion: batch/v1
      kind: CronJob
      name: report
      uid: 21f6a510-8fff-5bed-9d0e-df7b2ca28db1
      controller: true
  spec:
    parallelism: 1
    template:
      metadata:
        labels: {job-name: report-29555100}
      spec:
        containers:
        - name: report
          image: registry.example.com/report:1.4
          resources:
            requests: {cpu: '4', memory: 16Gi}
        priorityClassName: batch
        restartPolicy: Never
  status: {startTime: '2026-03-12T09:00:00Z'}
- apiVersion: v1
  kind: Pod
  metadata:
    name: trainer-0
    namespace: ml-vision
    uid: bcc896de-3c61-523e-973c-052f16456e28
    labels: {app: trainer, example.com/tier: gold}
    ownerReferences:
    - apiVersion: apps/v1
      kind: StatefulSet
      name: trainer
      uid: 7dbed579-ec83-5f9b-8aa3-1c40e858acfc
      controller: true
    creationTimestamp: '2026-03-02T09:00:00Z'
  spec:
    containers:
    - name: trainer
      image: registry.example.com/trainer:1.4
      resources:
        requests: {cpu: '16', memory: 128Gi, nvidia.com/gpu: '4'}
        limits: {nvidia.com/gpu: '4'}
    priorityClassName: high
    tolerations:
    - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
    priority: 10000
    nodeName: gpu-1
  status: {phase: Running}
- apiVersion: v1
  kind: Pod
  metadata:
    name: trainer-1
    namespace: ml-vision
    uid: 77b34e74-5631-5a71-b8ce-97b9d6bab10a
    labels: {app: trainer, example.com/tier: gold}
    ownerReferences:
    - apiVersion: apps/v1
      kind: StatefulSet
      name: trainer
      uid: 7dbed579-ec83-5f9b-8aa3-1c40e858acfc
      controller: true
    creationTimestamp: '2026-03-02T09:00:00Z'
  spec:
    containers:
    - name: trainer
      image: registry.example.com/trainer:1.4
      resources:
        requests: {cpu: '16', memory: 128Gi, nvidia.com/gpu: '4'}
        limits: {nvidia.com/gpu: '4'}
    priorityClassName: high
    tolerations:
    - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
    priority: 10000
    nodeName: gpu-2
  status: {phase: Running}
- apiVersion: v1
  kind: Pod
  metadata:
    name: asr-6d5f7-k2x9p
    namespace: ml-speech
    uid: 0df2c324-4b3b-5e4b-8574-770c7c601dc4
    labels: {app: asr, example.com/tier: silver, pod-template-hash: 6d5f7}
    ownerReferences:
    - apiVersion: apps/v1
      kind: ReplicaSet
      name: asr-6d5f7
      uid: 6fea451e-90db-5366-bbde-9a65b83f8f64
      controller: true
    creationTimestamp: '2026-03-04T09:00:00Z'
  spec:
    containers:
    - name: asr
      image: registry.example.com/asr:1.4
      resources:
        requests: {cpu: '4', memory: 32Gi, nvidia.com/gpu: '1'}
        limits: {nvidia.com/gpu: '1'}
    priorityClassName: standard
    tolerations:
    - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
    priority: 1000
    nodeName: gpu-1
  status: {phase: Running}
- apiVersion: v1
  kind: Pod
  metadata:
    name: finetune-w8r4t
    namespace: ml-speech
    uid: 32b736a1-2bed-5f62-8131-c3dc9a2a33c7
    labels: {job-name: finetune}
    ownerReferences:
    - apiVersion: batch/v1
      kind: Job
      name: finetune
      uid: 05596e20-ebb9-571a-9f7c-250cbacfb499
      controller: true
    creationTimestamp: '2026-03-12T09:00:00Z'
  spec:
    containers:
    - name: finetune
      image: registry.example.com/finetune:1.4
      resources:
        requests: {cpu: '16', memory: 128Gi, nvidia.com/gpu: '4'}
        limits: {nvidia.com/gpu: '4'}
    priorityClassName: standard
    restartPolicy: Never
    tolerations:
    - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
    priority: 1000
  status: {phase: Pending}
- apiVersion: v1
  kind: Pod
  metadata:
    name: render-84c9b-5qzvn
    namespace: analytics
    uid: 8df6e0fb-0d35-5fd6-831a-7e5b9ad2457a
    labels: {app: render, example.com/class: batch, pod-template-hash: 84c9b}
    ownerReferences:
    - apiVersion: apps/v1
      kind: ReplicaSet
      name: render-84c9b
      uid: 46f64ca6-6094-51fc-bbbe-34e3333c5388
      controller: true
    creationTimestamp: '2026-03-10T09:00:00Z'
  spec:
    containers:
    - name: render
      image: registry.example.com/render:1.4
      resources:
        requests: {cpu: '8', memory: 32Gi, nvidia.com/gpu: '2'}
        limits: {nvidia.com/gpu: '2'}
    priorityClassName: batch
    tolerations:
    - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
    priority: 100
    nodeName: gpu-1
  status: {phase: Running}
- apiVersion: v1
  kind: Pod
  metadata:
    name: render-84c9b-h7m2d
    namespace: analytics
    uid: 5151e75a-9d7d-5897-be85-aaa96757564b
    labels: {app: render, example.com/class: batch, pod-template-hash: 84c9b}
    ownerReferences:
    - apiVersion: apps/v1
      kind: ReplicaSet
      name: render-84c9b
      uid: 46f64ca6-6094-51fc-bbbe-34e3333c5388
      controller: true
    creationTimestamp: '2026-03-10T09:00:00Z'
  spec:
    containers:
    - name: render
      image: registry.example.com/render:1.4
      resources:
        requests: {cpu: '8', memory: 32Gi, nvidia.com/gpu: '2'}
        limits: {nvidia.com/gpu: '2'}
    priorityClassName: batch
    tolerations:
    - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
    priority: 100
    nodeName: gpu-2
  status: {phase: Running}
- apiVersion: v1
  kind: Pod
  metadata:
    name: report-29555100-zt6bc
    namespace: analytics
    uid: 720073c2-6984-53fa-9546-b893e83e0f62
    labels: {job-name: report-29555100}
    ownerReferences:
    - apiVersion: batch/v1
      kind: Job
      name: report-29555100
      uid: 3eee96fe-b265-5e36-8d78-b2d50a9ac563
      controller: true
    creationTimestamp: '2026-03-12T09:00:00Z'
  spec:
    containers:
    - name: report
      image: registry.example.com/report:1.4
      resources:
        requests: {cpu: '4', memory: 16Gi}
    priorityClassName: batch
    restartPolicy: Never
    priority: 100
    nodeName: batch-1
  status: {phase: Succeeded}
- apiVersion: v1
  kind: Pod
  metadata:
    name: etl-0
    namespace: analytics
    uid: b85b4ff7-2f5e-5d5d-bcda-728e00ad61de
    labels: {app: etl}
    ownerReferences:
    - apiVersion: apps/v1
      kind: StatefulSet
      name: etl
      uid: b0526112-ddde-5dbf-b887-9b6f93557007
      controller: true
    creationTimestamp: '2026-03-08T09:00:00Z'
  spec:
    containers:
    - name: etl
      image: registry.example.com/etl:1.4
      resources:
        requests: {cpu: '12', memory: 48Gi}
    priorityClassName: batch
    priority: 100
    nodeName: batch-1
  status: {phase: Running}
- apiVersion: v1
  kind: Pod
  metadata:
    name: etl-1
    namespace: analytics
    uid: 7561fe4e-6ffd-5631-96d6-cf89fdadba83
    labels: {app: etl}
    ownerReferences:
    - apiVersion: apps/v1
      kind: StatefulSet
      name: etl
      uid: b0526112-ddde-5dbf-b887-9b6f93557007
      controller: true
    creationTimestamp: '2026-03-08T09:00:00Z'
  spec:
    containers:
    - name: etl
      image: registry.example.com/etl:1.4
      resources:
        requests: {cpu: '12', memory: 48Gi}
    priorityClassName: batch
    priority: 100
    nodeName: batch-2
  status: {phase: Running}
- apiVersion: v1
  kind: Pod
  metadata:
    name: web-7b8d4-c4jwl
    namespace: shop
    uid: 214f116d-a5a3-5203-867d-28bcad2b6c1a
    labels: {app: web, pod-template-hash: 7b8d4}
    ownerReferences:
    - apiVersion: apps/v1
      kind: ReplicaSet
      name: web-7b8d4
      uid: 5429db33-2d2c-51e4-9b96-9918a6a67f07
      controller: true
    creationTimestamp: '2026-03-05T09:00:00Z'
  spec:
    containers:
    - name: web
      image: registry.example.com/web:1.4
      resources:
        requests: {cpu: '2', memory: 4Gi}
      ports:
      - {containerPort: 8080}
    priorityClassName: standard
    priority: 1000
    nodeName: general-1
  status: {phase: Running}
- apiVersion: v1
  kind: Pod
  metadata:
    name: web-7b8d4-x9fgs
    namespace: shop
    uid: c18d0fc0-d829-5009-a349-094ea30c386b
    labels: {app: web, pod-template-hash: 7b8d4}
    ownerReferences:
    - apiVersion: apps/v1
      kind: ReplicaSet
      name: web-7b8d4
      uid: 5429db33-2d2c-51e4-9b96-9918a6a67f07
      controller: true
    creationTimestamp: '2026-03-05T09:00:00Z'
  spec:
    containers:
    - name: web
      image: registry.example.com/web:1.4
      resources:
        requests: {cpu: '2', memory: 4Gi}
      ports:
      - {containerPort: 8080}
    priorityClassName: standard
    priority: 1000
    nodeName: batch-1
  status: {phase: Running}
- apiVersion: v1
  kind: Pod
  metadata:
    name: debug
    namespace: sandbox
    uid: b4ab3922-2b8d-5d9c-b20a-e34bbc64c01f
    labels: {run: debug}
    creationTimestamp: '2026-03-11T09:00:00Z'
  spec:
    containers:
    - name: debug
      image: registry.example.com/debug:1.4
      resources:
        requests: {cpu: 500m, memory: 1Gi}
    priorityClassName: batch
    priority: 100
    nodeName: general-2
  status: {phase: Running}
- apiVersion: v1
  kind: Pod
  metadata:
    name: dcgm-exporter-b6n8k
    namespace: kube-system
    uid: ba293c61-ad33-57b9-9671-f3319f57d789
    labels: {app: dcgm-exporter}
    ownerReferences:
    - apiVersion: apps/v1
      kind: DaemonSet
      name: dcgm-exporter
      uid: 08d2a401-c6d0-56d0-bfca-d8fe47a0ccde
      controller: true
    creationTimestamp: '2026-03-01T09:00:00Z'
  spec:
    containers:
    - name: dcgm-exporter
      image: registry.example.com/dcgm-exporter:1.4
      resources:
        requests: {cpu: 100m, memory: 128Mi}
      ports:
      - {containerPort: 9400, hostPort: 9400}
    priorityClassName: system-node-critical
    nodeSelector: {accelerator: a100}
    tolerations:
    - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
    priority: 2000001000
    nodeName: gpu-1
  status: {phase: Running}
- apiVersion: v1
  kind: Pod
  metadata:
    name: dcgm-exporter-r2v5j
    namespace: kube-system
    uid: 45fae334-63fa-5064-9e45-024ff9e0095c
    labels: {app: dcgm-exporter}
    ownerReferences:
    - apiVersion: apps/v1
      kind: DaemonSet
      name: dcgm-exporter
      uid: 08d2a401-c6d0-56d0-bfca-d8fe47a0ccde
      controller: true
    creationTimestamp: '2026-03-01T09:00:00Z'
  spec:
    containers:
    - name: dcgm-exporter
      image: registry.example.com/dcgm-exporter:1.4
      resources:
        requests: {cpu: 100m, memory: 128Mi}
      ports:
      - {containerPort: 9400, hostPort: 9400}
    priorityClassName: system-node-critical
    nodeSelector: {accelerator: a100}
    tolerations:
    - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
    priority: 2000001000
    nodeName: gpu-2
  status: {phase: Running}
# Kinds of which the cluster has none. Left out, they would count as not fetched.
---
apiVersion: v1
kind: ReplicationControllerList
items: []
---
apiVersion: v1
kind: LimitRangeList
items: []
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyList
items: []
