apiVersion: apps/v1
kind: Deployment
metadata:
  name: planner
spec:
  selector:
    matchLabels: {app: planner}
  template:
    metadata:
      labels: {app: planner}
    spec:
      containers:
        - name: fogplan
          args: [serve, planner]
          env:
            - {name: FOGPLAN_RANKER, value: "ranker:50051"}
            - {name: FOGPLAN_MONITOR, value: "monitor:50051"}
          resources:
            requests: {cpu: "1", memory: 512Mi}
            limits: {memory: 4Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: planner
spec:
  clusterIP: None
  selector: {app: planner}
  ports:
    - {name: grpc, port: 50051}
    - {name: metrics, port: 9464}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: planner
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: planner}
  minReplicas: 2
  maxReplicas: 20
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: 60}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: planner
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: planner}
