apiVersion: example.com/v1
kind: Training
metadata:
  name: speech
spec:
  leader:
    template:
      metadata: {labels: {role: leader}}
      spec:
        containers: [{name: main, image: example.com/train}]
  workers:
    - name: large
      replicas: 2
      template:
        metadata: {labels: {role: worker}}
        spec:
          nodeSelector:
            pool: "cpu"  # until there are GPUs
          containers:
            - name: main
              image: example.com/train
              args: [--token=secret]
