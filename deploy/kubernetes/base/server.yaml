# What the three Deployments share.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: any
spec:
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  # Callers look a name up every 5 s and cluster DNS may cache it for 30, so an old pod waits that long.
  minReadySeconds: 40
  template:
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 15
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: fogplan
          image: fogplan:cpu
          envFrom:
            - configMapRef: {name: listening}
          ports:
            - {name: grpc, containerPort: 50051}
            - {name: metrics, containerPort: 9464}
          # A new pod compiles its kernels before it serves.
          startupProbe:
            grpc: {port: 8086}
            periodSeconds: 2
            failureThreshold: 150
          readinessProbe:
            grpc: {port: 8086}
            periodSeconds: 5
            timeoutSeconds: 2
          livenessProbe:
            grpc: {port: 8086}
            periodSeconds: 10
            timeoutSeconds: 5
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: kernels, mountPath: /var/cache/fogplan}
            - {name: scratch, mountPath: /tmp}
      volumes:
        - {name: kernels, emptyDir: {}}
        - {name: scratch, emptyDir: {}}
