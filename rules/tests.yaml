# `kubectl pool test` runs these, and every other command skips them.
apiVersion: kubectl-pool/v1
kind: RuleTest
metadata:
  name: homes-and-pins
spec:
  given: [../examples/cluster.yaml]
  expect:
    - {object: statefulset/trainer, namespace: ml-vision, home: gpu, team: vision, pin: pool/gpu}
    - {object: deployment/render, namespace: analytics, home: batch, pin: null}
    - {object: deployment/web, namespace: shop, home: general, team: null, pin: pool/general}
    - {object: node/gpu-1, pool: gpu}
---
apiVersion: kubectl-pool/v1
kind: RuleTest
metadata:
  name: borrowers-give-way
spec:
  given: [../examples/cluster.yaml]
  expect:
    - {object: pod/render-84c9b-5qzvn, namespace: analytics, standing: Borrowing, share: Surplus}
    - order: [ml-vision/trainer-0, ml-speech/finetune-w8r4t, analytics/render-84c9b-5qzvn]
