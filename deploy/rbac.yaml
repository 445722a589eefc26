# All that `hindsight snapshot` needs: it lists these kinds, and never writes.
# It cannot read Secrets or ConfigMaps. See docs/snapshots.md.
apiVersion: v1
kind: Namespace
metadata:
  name: hindsight
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: hindsight
  namespace: hindsight
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: hindsight
rules:
  # Without these there is no snapshot.
  - apiGroups: [""]
    resources: [nodes, pods]
    verbs: [list]
  # Usage.
  - apiGroups: [metrics.k8s.io]
    resources: [nodes, pods]
    verbs: [list]
  # The rest is optional: what you take out is named in a warning.
  - apiGroups: [""]
    resources:
      - limitranges
      - namespaces
      - persistentvolumeclaims
      - persistentvolumes
      - replicationcontrollers
      - resourcequotas
    verbs: [list]
  - apiGroups: [apps]
    resources: [daemonsets, deployments, replicasets, statefulsets]
    verbs: [list]
  - apiGroups: [batch]
    resources: [cronjobs, jobs]
    verbs: [list]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list]
  - apiGroups: [autoscaling]
    resources: [horizontalpodautoscalers]
    verbs: [list]
  - apiGroups: [autoscaling.k8s.io]
    resources: [verticalpodautoscalercheckpoints, verticalpodautoscalers]
    verbs: [list]
  - apiGroups: [karpenter.sh]
    resources: [nodepools]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: hindsight
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: hindsight
subjects:
  - kind: ServiceAccount
    name: hindsight
    namespace: hindsight
