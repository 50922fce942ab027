apiVersion: apps/v1
kind: Deployment
metadata:
  name: reclaim
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: kubectl-pool}
  template:
    metadata:
      labels: {app.kubernetes.io/name: kubectl-pool}
    spec:
      serviceAccountName: reclaim
      priorityClassName: system-cluster-critical  # no pool rule gates, refuses or evicts such a pod
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: kubectl-pool}
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: reclaim
          image: kubectl-pool
          args: [admit, gpu, --watch, --yes, --reclaim, --max-evictions=10, --max-evictions-per-hour=30, "--listen=:8080"]
          ports:
            - {name: http, containerPort: 8080}
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 5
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
