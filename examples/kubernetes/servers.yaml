# Three usher servers. They need rbac.yaml, an image built from the Dockerfile, and the Secret
# usher-tls. The guide "Run on Kubernetes" has the steps.
apiVersion: v1
kind: ConfigMap
metadata:
  name: usher
  namespace: usher
data:
  usher.hcl: |
    bind_addr     = "0.0.0.0"
    data_dir      = "/var/lib/usher/data"
    allowed_hosts = ["usher.usher.svc"]

    server {
      bootstrap_expect = 3
      retry_join       = ["usher-0.servers.usher.svc", "usher-1.servers.usher.svc", "usher-2.servers.usher.svc"]
    }

    acl { enabled = true }

    tls {
      http      = true
      rpc       = true
      ca_file   = "/etc/usher/tls/ca.pem"
      cert_file = "/etc/usher/tls/cert.pem"
      key_file  = "/etc/usher/tls/key.pem"
    }

    queue "default" {
      backfill           = "priority"
      half_life          = "7d"
      default_time_limit = "24h"
      start_timeout      = "15m" # Longer than the slowest image pull.

      allocator "kubernetes" {
        namespace = "usher-jobs"

        toleration { key = "nvidia.com/gpu" }
      }

      weight "age" {
        weight  = 20
        max_age = "3d"
      }
      weight "usage" { weight = 60 }
      weight "runtime" { weight = 30 }
    }
  usher-0.hcl: advertise = "usher-0.servers.usher.svc"
  usher-1.hcl: advertise = "usher-1.servers.usher.svc"
  usher-2.hcl: advertise = "usher-2.servers.usher.svc"
---
# Names for the servers. They must find each other before any is ready.
apiVersion: v1
kind: Service
metadata:
  name: servers
  namespace: usher
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: { app.kubernetes.io/name: usher }
  ports:
    - { name: http, port: 4747 }
    - { name: raft, port: 4748 }
---
# For clients. Any server that is ready takes any request.
apiVersion: v1
kind: Service
metadata:
  name: usher
  namespace: usher
spec:
  selector: { app.kubernetes.io/name: usher }
  ports:
    - { name: http, port: 4747 }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: usher
  namespace: usher
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app.kubernetes.io/name: usher }
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: usher
  namespace: usher
spec:
  replicas: 3
  serviceName: servers
  # One server alone never becomes ready.
  podManagementPolicy: Parallel
  minReadySeconds: 10
  selector:
    matchLabels: { app.kubernetes.io/name: usher }
  template:
    metadata:
      labels: { app.kubernetes.io/name: usher }
    spec:
      serviceAccountName: usher
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: { type: RuntimeDefault }
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: DoNotSchedule
          nodeTaintsPolicy: Honor
          labelSelector:
            matchLabels: { app.kubernetes.io/name: usher }
      containers:
        - name: usher
          image: usher:latest
          args: [agent, -config, /etc/usher/config/usher.hcl, -config, /etc/usher/config/$(POD_NAME).hcl]
          env:
            - name: POD_NAME
              valueFrom: { fieldRef: { fieldPath: metadata.name } }
          ports:
            - { name: http, containerPort: 4747 }
            - { name: raft, containerPort: 4748 }
          readinessProbe:
            httpGet: { scheme: HTTPS, port: http, path: /v1/agent/health }
            periodSeconds: 5
          # These ask for no leader, since a restart would not bring one back.
          startupProbe:
            tcpSocket: { port: http }
            periodSeconds: 2
            failureThreshold: 300
          livenessProbe:
            tcpSocket: { port: http }
          resources:
            requests: { cpu: 500m, memory: 2Gi }
            limits: { memory: 2Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: data, mountPath: /var/lib/usher }
            - { name: config, mountPath: /etc/usher/config, readOnly: true }
            - { name: tls, mountPath: /etc/usher/tls, readOnly: true }
            - { name: tmp, mountPath: /tmp }
      volumes:
        - { name: config, configMap: { name: usher } }
        - { name: tls, secret: { secretName: usher-tls, defaultMode: 0440 } }
        - { name: tmp, emptyDir: {} }
  volumeClaimTemplates:
    - metadata: { name: data }
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 10Gi }
