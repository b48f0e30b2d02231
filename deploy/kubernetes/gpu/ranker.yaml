apiVersion: apps/v1
kind: Deployment
metadata:
  name: ranker
  namespace: fogplan
spec:
  # An old pod goes first, so that the new one can have its GPU.
  strategy:
    rollingUpdate: {maxUnavailable: 1, maxSurge: 0}
  template:
    spec:
      tolerations:
        - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
      initContainers:
        - name: wait-for-the-model
          image: fogplan:cuda
          command: [sh, -c, "until test -f /models/mini.safetensors; do sleep 5; done"]
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: models, mountPath: /models, readOnly: true}
      containers:
        - name: fogplan
          image: fogplan:cuda
          env:
            - {name: FOGPLAN_MODEL, value: /models/mini.safetensors}
            - {name: FOGPLAN_DEVICE, value: cuda}
            - {name: FOGPLAN_MAX_BATCH, value: "256"}
            # Where GKE mounts the driver.
            - {name: LD_LIBRARY_PATH, value: /usr/local/nvidia/lib64}
          resources:
            requests: {memory: 3Gi}
            limits: {memory: 6Gi, nvidia.com/gpu: 1}
          volumeMounts:
            - {name: models, mountPath: /models, readOnly: true}
      volumes:
        - name: models
          persistentVolumeClaim: {claimName: models}
