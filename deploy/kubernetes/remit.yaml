# Two replicas on PostgreSQL, serving TLS themselves. docs/deployment.md says how to make the two Secrets.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: remit
spec:
  replicas: 2
  serviceName: remit-replicas
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app.kubernetes.io/name: remit}
  template:
    metadata:
      labels: {app.kubernetes.io/name: remit}
    spec:
      automountServiceAccountToken: false
      # A Service named remit would otherwise set REMIT_* variables of its own.
      enableServiceLinks: false
      # 5 s to leave the Service, then up to 35 s for the calls in flight.
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: remit}
      containers:
        - name: remit
          image: registry.example.com/remit:0.1.0
          args:
            - serve
            - --repo=git@git.example.com:acme/agents.git
            - --state=/var/lib/remit/state
            - --record-key=/etc/remit/keys/record.key
            - --listen=0.0.0.0:8700
            - --tls-cert=/etc/remit/tls/tls.crt
            - --tls-key=/etc/remit/tls/tls.key
            - --log-format=json
          env:
            - name: REMIT_DATABASE
              valueFrom:
                secretKeyRef: {name: remit, key: database-url}
            - name: SOPS_AGE_KEY_FILE
              value: /etc/remit/keys/age.key
            - name: GIT_SSH_COMMAND
              value: ssh -i /etc/remit/keys/deploy.key -o UserKnownHostsFile=/etc/remit/keys/known_hosts
          ports:
            - {name: https, containerPort: 8700}
          startupProbe:
            httpGet: {path: /healthz, port: https, scheme: HTTPS}
            periodSeconds: 2
            failureThreshold: 60
          # Not /readyz: a restart does not bring the database back.
          livenessProbe:
            httpGet: {path: /healthz, port: https, scheme: HTTPS}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: https, scheme: HTTPS}
            periodSeconds: 5
            timeoutSeconds: 5
          lifecycle:
            preStop:
              exec: {command: [sleep, "5"]}
          resources:
            requests: {cpu: 250m, memory: 256Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: home, mountPath: /var/lib/remit}
            - {name: tmp, mountPath: /tmp}
            - {name: keys, mountPath: /etc/remit/keys, readOnly: true}
            - {name: tls, mountPath: /etc/remit/tls, readOnly: true}
      volumes:
        - name: tmp
          emptyDir: {}
        - name: keys
          secret: {secretName: remit, defaultMode: 288} # 0440
        - name: tls
          secret: {secretName: remit-tls, defaultMode: 288}
  # With its mirror kept, a replica that restarts while git is away still runs the last good commit.
  volumeClaimTemplates:
    - metadata: {name: home}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 1Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: remit
spec:
  selector: {app.kubernetes.io/name: remit}
  ports:
    - {name: https, port: 443, targetPort: https}
---
# Each replica by its own address, for Prometheus.
apiVersion: v1
kind: Service
metadata:
  name: remit-replicas
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/name: remit}
  ports:
    - {name: https, port: 8700, targetPort: https}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: remit
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: remit}
