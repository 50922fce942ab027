apiVersion: apps/v1
kind: Deployment
metadata:
  name: asr
  namespace: ml-speech
  annotations:
    kubectl-pool/pin: '{"version":1,"source":"policy","policy":"trainers","pool":"gpu","mode":"Required","terms":[{"matchExpressions":[{"key":"accelerator","operator":"Exists"}]}],"tolerations":[{"operator":"Equal","key":"spot","value":"yes","effect":"NoExecute","tolerationSeconds":60}],"ownTerms":[{"matchExpressions":[{"key":"topology.kubernetes.io/zone","operator":"In","values":["a"]}]}]}'
spec:
  selector: {matchLabels: {app: asr}}
  template:
    metadata: {labels: {app: asr}}
    spec:
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchExpressions:
                  - {key: topology.kubernetes.io/zone, operator: In, values: [a]}
                  - key: accelerator
                    operator: Exists
      containers: [{name: asr, image: registry.example.com/asr}]
      tolerations:
        - operator: Equal
          key: spot
          value: "yes"
          effect: NoExecute
          tolerationSeconds: 60
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  namespace: shop
  annotations:
    kubectl-pool/pin: '{"version":1,"source":"policy","policy":"web","nodes":["general-1","general-2"],"mode":"Preferred","terms":[{"matchFields":[{"key":"metadata.name","operator":"In","values":["general-1"]}]},{"matchFields":[{"key":"metadata.name","operator":"In","values":["general-2"]}]}],"empty":["affinity"],"blanks":{"annotations":" {}","affinity":" {}"}}'
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      affinity:
        nodeAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
          - weight: 100
            preference:
              matchFields:
              - key: metadata.name
                operator: In
                values:
                - general-1
          - weight: 100
            preference:
              matchFields:
              - key: metadata.name
                operator: In
                values:
                - general-2
      containers: [{name: web, image: registry.example.com/web}]
