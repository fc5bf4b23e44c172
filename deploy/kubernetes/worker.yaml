apiVersion: apps/v1
kind: Deployment
metadata:
  name: veriqueue-worker
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: veriqueue, app.kubernetes.io/component: worker}
  template:
    metadata:
      labels: {app.kubernetes.io/name: veriqueue, app.kubernetes.io/component: worker}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "9780"}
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
        - name: worker
          image: veriqueue
          args: [--log-format, json, worker, --listen, "0.0.0.0:9780"]
          env:
            - {name: VERIQUEUE_CONFIG, value: /etc/veriqueue/veriqueue.toml}
          envFrom:
            - secretRef: {name: veriqueue}
          ports:
            - {name: http, containerPort: 9780}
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
            # Sized for the local judge; a hosted one needs far less.
            requests: {cpu: "2", memory: 1536Mi}
            limits: {memory: 3Gi}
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
# Needs an adapter, such as prometheus-adapter, that serves max(veriqueue_backlog_jobs) as an external
# metric. Every pod reports the whole fleet's backlog, so a sum would count it many times.
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: veriqueue-worker
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: veriqueue-worker}
  # Workers also feed batches and send events, so one must always run.
  minReplicas: 1
  maxReplicas: 10
  metrics:
    - type: External
      external:
        metric: {name: veriqueue_backlog_jobs}
        target: {type: AverageValue, averageValue: "1000"}
