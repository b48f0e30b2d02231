apiVersion: apps/v1
kind: Deployment
metadata:
  name: ranker
spec:
  selector:
    matchLabels: {app: ranker}
  template:
    metadata:
      labels: {app: ranker}
    spec:
      containers:
        - name: fogplan
          args: [serve, ranker]
          resources:
            requests: {cpu: "1", memory: 768Mi}
            limits: {memory: 2Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: ranker
spec:
  clusterIP: None
  selector: {app: ranker}
  ports:
    - {name: grpc, port: 50051}
    - {name: metrics, port: 9464}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: ranker
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: ranker}
  minReplicas: 2
  maxReplicas: 10
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: 60}
    # Calls in flight for each replica. It needs the rule in ../monitoring/adapter-values.yaml.
    - type: External
      external:
        metric: {name: fogplan_ranker_calls_in_flight}
        target: {type: AverageValue, averageValue: "4"}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: ranker
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: ranker}
