apiVersion: apps/v1
kind: Deployment
metadata:
  name: monitor
spec:
  selector:
    matchLabels: {app: monitor}
  template:
    metadata:
      labels: {app: monitor}
    spec:
      containers:
        - name: fogplan
          args: [serve, monitor]
          resources:
            requests: {cpu: "1", memory: 384Mi}
            limits: {memory: 1Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: monitor
spec:
  clusterIP: None
  selector: {app: monitor}
  ports:
    - {name: grpc, port: 50051}
    - {name: metrics, port: 9464}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: monitor
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: monitor}
  minReplicas: 2
  maxReplicas: 10
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: 60}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: monitor
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: monitor}
