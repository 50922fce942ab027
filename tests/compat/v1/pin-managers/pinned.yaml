apiVersion: apps/v1
kind: Deployment
metadata:
  annotations:
    deployment.kubernetes.io/revision: "2"
    kubectl-pool/pin: '{"version":1,"source":"manual","pool":"a","mode":"Required","terms":[{"matchExpressions":[{"key":"pool","operator":"In","values":["a"]}]}],"tolerations":[{"operator":"Exists","key":"ours"}],"ownTerms":[{"matchExpressions":[{"key":"zone","operator":"In","values":["z1"]}]}]}'
    kubectl-pool/pin-managers: '{"deployer": [["spec", "template", "spec", "affinity",
      "nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution"], ["spec",
      "template", "spec", "tolerations"]]}'
  creationTimestamp: "2026-12-25T17:22:13Z"
  generation: 2
  managedFields:
  - apiVersion: apps/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:spec:
        f:replicas: {}
        f:selector: {}
        f:template:
          f:metadata:
            f:labels:
              f:app: {}
          f:spec:
            f:containers:
              k:{"name":"web"}:
                .: {}
                f:image: {}
                f:name: {}
    manager: deployer
    operation: Apply
    time: "2026-12-25T17:22:13Z"
  - apiVersion: apps/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          .: {}
          f:deployment.kubernetes.io/revision: {}
      f:status:
        f:conditions:
          .: {}
          k:{"type":"Available"}:
            .: {}
            f:lastTransitionTime: {}
            f:lastUpdateTime: {}
            f:message: {}
            f:reason: {}
            f:status: {}
            f:type: {}
          k:{"type":"Progressing"}:
            .: {}
            f:lastTransitionTime: {}
            f:lastUpdateTime: {}
            f:message: {}
            f:reason: {}
            f:status: {}
            f:type: {}
        f:observedGeneration: {}
    manager: kube-controller-manager
    operation: Update
    subresource: status
    time: "2026-12-25T17:22:14Z"
  - apiVersion: apps/v1
    fieldsType: FieldsV1
    fieldsV1:
      f:metadata:
        f:annotations:
          f:kubectl-pool/pin: {}
          f:kubectl-pool/pin-managers: {}
      f:spec:
        f:template:
          f:spec:
            f:affinity:
              f:nodeAffinity:
                f:requiredDuringSchedulingIgnoredDuringExecution: {}
            f:tolerations: {}
    manager: kubectl-pool
    operation: Update
    time: "2026-12-25T17:22:14Z"
  name: web
  namespace: shop
  resourceVersion: "229"
  uid: c876f323-5b4e-4de8-97cb-78f3fb531652
spec:
  progressDeadlineSeconds: 600
  replicas: 0
  revisionHistoryLimit: 10
  selector:
    matchLabels:
      app: web
  strategy:
    rollingUpdate:
      maxSurge: 25%
      maxUnavailable: 25%
    type: RollingUpdate
  template:
    metadata:
      labels:
        app: web
    spec:
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
            - matchExpressions:
              - key: zone
                operator: In
                values:
                - z1
              - key: pool
                operator: In
                values:
                - a
      containers:
      - image: registry.example.com/web
        imagePullPolicy: Always
        name: web
        resources: {}
        terminationMessagePath: /dev/termination-log
        terminationMessagePolicy: File
      dnsPolicy: ClusterFirst
      restartPolicy: Always
      schedulerName: default-scheduler
      securityContext: {}
      terminationGracePeriodSeconds: 30
      tolerations:
      - key: theirs
        operator: Exists
      - key: ours
        operator: Exists
status:
  conditions:
  - lastTransitionTime: "2026-12-25T17:22:13Z"
    lastUpdateTime: "2026-12-25T17:22:13Z"
    message: Deployment has minimum availability.
    reason: MinimumReplicasAvailable
    status: "True"
    type: Available
  - lastTransitionTime: "2026-12-25T17:22:13Z"
    lastUpdateTime: "2026-12-25T17:22:14Z"
    message: ReplicaSet "web-b7ddd8db4" has successfully progressed.
    reason: NewReplicaSetAvailable
    status: "True"
    type: Progressing
  observedGeneration: 2
