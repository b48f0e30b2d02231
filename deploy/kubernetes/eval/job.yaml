apiVersion: batch/v1
kind: Job
metadata:
  name: eval
spec:
  # Each pod takes its shard from JOB_COMPLETION_INDEX. Keep `completions` equal to --shards.
  completionMode: Indexed
  completions: 8
  parallelism: 8
  backoffLimitPerIndex: 2
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: fogplan
          image: fogplan:cpu
          args: [eval, "BabyAI-*", --shards, "8", --json]
          env:
            - {name: FOGPLAN_EPISODES, value: "100"}
            - {name: FOGPLAN_WORKERS, value: "1"}
          resources:
            requests: {cpu: "1", memory: 1Gi}
            limits: {memory: 4Gi}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
