apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: fogplan
resources: [namespace.yaml, planner.yaml, ranker.yaml, monitor.yaml, network.yaml]
patches:
  - path: server.yaml
    target: {kind: Deployment}
# Plaintext stays behind the network policies.
configMapGenerator:
  - name: listening
    literals:
      - FOGPLAN_LISTEN=0.0.0.0:50051
      - FOGPLAN_METRICS=0.0.0.0:9464
      - FOGPLAN_PROBE=0.0.0.0:8086
      - FOGPLAN_ALLOW_PLAINTEXT=true
