# Pods that stand for usher's waiting GPU jobs, so that a node autoscaler adds nodes for them.
# usher counts their room as free, and the cluster's scheduler evicts them for its pods.
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: usher-placeholder
# Below every ordinary pod, and above the -10 under which Cluster Autoscaler ignores pods.
value: -1
preemptionPolicy: Never
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: gpu-placeholders
  namespace: usher-jobs
spec:
  replicas: 0
  selector:
    matchLabels: { app.kubernetes.io/name: gpu-placeholders }
  template:
    metadata:
      labels: { app.kubernetes.io/name: gpu-placeholders, usher/placeholder: "true" }
    spec:
      priorityClassName: usher-placeholder
      terminationGracePeriodSeconds: 0
      automountServiceAccountToken: false
      tolerations:
        - { key: nvidia.com/gpu, operator: Exists }
      containers:
        - name: pause
          image: registry.k8s.io/pause:3.10
          resources:
            limits: { nvidia.com/gpu: 1 }
