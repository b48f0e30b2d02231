# Every pod is closed but for its metrics, which only Prometheus reads.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: metrics-only
spec:
  podSelector: {}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {app: prometheus}
      ports: [{port: 9464}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: clients-to-planner
spec:
  podSelector:
    matchLabels: {app: planner}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector: {}
        - namespaceSelector:
            matchLabels: {fogplan-client: "true"}
      ports: [{port: 50051}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: planner-to-ranker-and-monitor
spec:
  podSelector:
    matchExpressions: [{key: app, operator: In, values: [ranker, monitor]}]
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {app: planner}
      ports: [{port: 50051}]
