# Apply after rbac.yaml. Set the image and HINDSIGHT_PROMETHEUS first. See docs/nightly.md.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: hindsight
  namespace: hindsight
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests:
      storage: 20Gi
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: hindsight
  namespace: hindsight
data:
  hindsight.toml: |
    memory-limit = "4GB"  # Within the container's limit, below.

    [run]
    since = "14d"
    keep = "90d"

    [check]
    max-age = "36h"
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: hindsight
  namespace: hindsight
spec:
  schedule: "17 3 * * *"
  timeZone: Etc/UTC
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 0 # A breach is no reason to run again.
      activeDeadlineSeconds: 7200
      template:
        metadata:
          annotations:
            cluster-autoscaler.kubernetes.io/safe-to-evict: "false"
            karpenter.sh/do-not-disrupt: "true"
        spec:
          serviceAccountName: hindsight
          restartPolicy: Never
          securityContext:
            runAsNonRoot: true
            runAsUser: 10001
            fsGroup: 10001
            seccompProfile:
              type: RuntimeDefault
          containers:
            - name: hindsight
              image: registry.example.com/hindsight:0.1.0
              workingDir: /data
              command: [sh, -c]
              args:
                - |
                  # The termination message shows in `kubectl describe pod`.
                  [ -e hindsight.duckdb ] || echo "No earlier database was found: history starts again." \
                    | tee "${TERMINATION_LOG:-/dev/termination-log}"
                  hindsight run --out out/ && hindsight check --junit out/junit.xml
              terminationMessagePolicy: FallbackToLogsOnError
              env:
                - name: HINDSIGHT_PROMETHEUS
                  value: http://prometheus-operated.monitoring:9090
                - name: HINDSIGHT_TOKEN
                  valueFrom:
                    secretKeyRef: {name: hindsight, key: token, optional: true}
                - name: HINDSIGHT_IN_CLUSTER # Also take a snapshot, for what Prometheus never has.
                  value: "true"
                - name: HINDSIGHT_CONFIG
                  value: /etc/hindsight/hindsight.toml
                - name: NUMBA_CACHE_DIR # Kernels are compiled on the first night only.
                  value: /data/kernels
              resources:
                requests: {cpu: "2", memory: 4Gi}
                limits: {memory: 4Gi}
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities:
                  drop: [ALL]
              volumeMounts:
                - {name: data, mountPath: /data}
                - {name: settings, mountPath: /etc/hindsight}
                - {name: scratch, mountPath: /tmp}
          volumes:
            - name: data
              persistentVolumeClaim: {claimName: hindsight}
            - name: settings
              configMap: {name: hindsight}
            - name: scratch
              emptyDir: {}
