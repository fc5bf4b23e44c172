apiVersion: apps/v1
kind: Deployment
metadata:
  name: veriqueue-server
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: veriqueue, app.kubernetes.io/component: server}
  template:
    metadata:
      labels: {app.kubernetes.io/name: veriqueue, app.kubernetes.io/component: server}
    spec:
      # Shutdown finishes what it can for 25 s, and then needs a moment to hand back the rest.
      terminationGracePeriodSeconds: 40
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: server
          image: veriqueue
          args: [--log-format, json, serve, --listen, "0.0.0.0:8780"]
          env:
            - {name: VERIQUEUE_CONFIG, value: /etc/veriqueue/veriqueue.toml}
          envFrom:
            - secretRef: {name: veriqueue}
          ports:
            - {name: http, containerPort: 8780}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 5
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 100m, memory: 128Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: settings, mountPath: /etc/veriqueue, readOnly: true}
            - {name: home, mountPath: /var/lib/veriqueue}
      volumes:
        - {name: settings, configMap: {name: veriqueue-settings}}
        - {name: home, emptyDir: {}}
---
apiVersion: v1
kind: Service
metadata:
  name: veriqueue
spec:
  selector: {app.kubernetes.io/name: veriqueue, app.kubernetes.io/component: server}
  ports:
    - {name: http, port: 80, targetPort: http}
