# Needs a Secret named veriqueue with AMQP_URL, DATABASE_URL and any judge's key.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [server.yaml, worker.yaml]
images:
  # Build deploy/Dockerfile, push it, and name it here.
  - name: veriqueue
    newName: registry.example.com/veriqueue
    newTag: 0.3.0
configMapGenerator:
  # The name gets a hash of the settings, so a change to them restarts the pods.
  - name: veriqueue-settings
    files: [veriqueue.toml]
