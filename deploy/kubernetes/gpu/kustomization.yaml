apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: fogplan
resources: [../base, train.yaml]
patches:
  - path: ranker.yaml
