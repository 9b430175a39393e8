# The namespace for jobs' pods, and the account that usher runs them with.
# Whoever can create pods in a namespace can read its Secrets, so keep nothing else in usher-jobs.
apiVersion: v1
kind: Namespace
metadata:
  name: usher
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: v1
kind: Namespace
metadata:
  name: usher-jobs
  labels:
    pod-security.kubernetes.io/enforce: baseline
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: usher
  namespace: usher
---
# A node's free room is what every namespace's pods leave of it.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: usher-capacity
rules:
  - apiGroups: [""]
    resources: [nodes, pods]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: usher-capacity
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: usher-capacity }
subjects:
  - { kind: ServiceAccount, name: usher, namespace: usher }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: usher
  namespace: usher-jobs
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [create, get, patch, delete]
  - apiGroups: [""]
    resources: [pods/log]
    verbs: [get]
  # Each allocation's claim, with its variables and files.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create, get, list, update, delete]
  # One headless Service, by which a gang's members find the first. Only gangs need it.
  - apiGroups: [""]
    resources: [services]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: usher
  namespace: usher-jobs
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: usher }
subjects:
  - { kind: ServiceAccount, name: usher, namespace: usher }
