apiVersion: apps/v1
kind: Deployment
metadata:
  name: reclaim
spec:
  replicas: 1
  strategy: {type: Recreate}  # the cap on evictions is kept by each pod for itself
  selector:
    matchLabels: {app.kubernetes.io/name: kubectl-pool}
  template:
    metadata:
      labels: {app.kubernetes.io/name: kubectl-pool}
      annotations:
        cluster-autoscaler.kubernetes.io/safe-to-evict: "false"  # this also keeps it from evicting itself
    spec:
      serviceAccountName: reclaim
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: reclaim
          image: kubectl-pool
          args: [reclaim, gpu, --watch, --yes, --grace-period=1m, --max-evictions=10, --max-evictions-per-hour=30]
          env:
            - {name: KUBECTL_POOL_RULES, value: /rules}
          resources:
            requests: {cpu: 100m, memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: rules, mountPath: /rules, readOnly: true}
      volumes:
        - name: rules
          configMap: {name: rules}
