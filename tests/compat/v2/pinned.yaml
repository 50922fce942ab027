apiVersion: example.com/v1
kind: Training
metadata:
  name: speech
  annotations:
    kubectl-pool/pin: '{"version":2,"templates":{"spec.leader.template":{"source":"policy","policy":"leaders","pool":"cpu","mode":"Required","terms":[{"matchExpressions":[{"key":"pool","operator":"In","values":["cpu"]}]}]},"spec.workers[name=large].template":{"source":"policy","policy":"workers","pool":"gpu","mode":"Required","terms":[{"matchExpressions":[{"key":"pool","operator":"In","values":["gpu"]}]}],"tolerations":[{"operator":"Exists","key":"nvidia.com/gpu"}],"removed":{"nodeSelector":{"pool":"cpu"},"splices":[[-11,"\n          nodeSelector:\n            pool: \"cpu\"  # until there are GPUs",0]]}}}}'
spec:
  leader:
    template:
      metadata: {labels: {role: leader}}
      spec:
        containers: [{name: main, image: example.com/train}]
        affinity:
          nodeAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
              nodeSelectorTerms:
                - matchExpressions:
                    - key: pool
                      operator: In
                      values:
                        - cpu
  workers:
    - name: large
      replicas: 2
      template:
        metadata: {labels: {role: worker}}
        spec:
          containers:
            - name: main
              image: example.com/train
              args: [--token=secret]
          affinity:
            nodeAffinity:
              requiredDuringSchedulingIgnoredDuringExecution:
                nodeSelectorTerms:
                  - matchExpressions:
                      - key: pool
                        operator: In
                        values:
                          - gpu
          tolerations:
            - operator: Exists
              key: nvidia.com/gpu
