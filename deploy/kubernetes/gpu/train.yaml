apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: models
spec:
  # Rankers on several nodes read it. Name a storage class that allows this, if the default does not.
  accessModes: [ReadWriteMany]
  resources:
    requests: {storage: 10Gi}
---
# Rankers hold GPUs while they wait for the model, so the Job may take one from them.
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: fogplan-training
value: 1
---
apiVersion: batch/v1
kind: Job
metadata:
  name: train-mini
spec:
  # A new pod resumes the run.
  backoffLimit: 4
  template:
    spec:
      restartPolicy: Never
      priorityClassName: fogplan-training
      automountServiceAccountToken: false
      enableServiceLinks: false
      tolerations:
        - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: fogplan
          image: fogplan:cuda
          args: [train, --size, mini, --out, /models/mini.safetensors, --overwrite]
          env:
            - {name: FOGPLAN_DEVICE, value: cuda}
            - {name: FOGPLAN_WORKERS, value: "4"}
            - {name: LD_LIBRARY_PATH, value: /usr/local/nvidia/lib64}
          resources:
            requests: {cpu: "4", memory: 12Gi}
            limits: {memory: 16Gi, nvidia.com/gpu: 1}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: models, mountPath: /models}
      volumes:
        - name: models
          persistentVolumeClaim: {claimName: models}
