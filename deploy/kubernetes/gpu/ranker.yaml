apiVersion: apps/v1
kind: Deployment
metadata:
  name: ranker
  namespace: fogplan
spec:
  template:
    spec:
      tolerations:
        - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
      containers:
        - name: fogplan
          image: fogplan:cuda
          env:
            - {name: FOGPLAN_DEVICE, value: cuda}
          resources:
            requests: {memory: 3Gi}
            limits: {memory: 6Gi, nvidia.com/gpu: 1}
