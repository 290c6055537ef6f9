# The API and its page on Kubernetes. Validated against the CRD of KubeRay 1.7.0; never launched.
#
# Build the Dockerfile's image, put in your image and bucket, and then:
#
#   kubectl create serviceaccount amended   # and give it a role that can read the bucket
#   kubectl create secret generic amended-api --from-literal=token="$(openssl rand -hex 32)"
#   kubectl apply -f cluster/rayservice.yaml
#   kubectl port-forward service/amended-serve-svc 8000
apiVersion: ray.io/v1
kind: RayService
metadata:
  name: amended
spec:
  # Delete the entry of a model that the run does not hold.
  serveConfigV2: |
    http_options: {host: 0.0.0.0, port: 8000}
    applications:
      - name: amended
        route_prefix: /
        import_path: amended.serving.application:build
        args:
          run: s3://example-bucket/runs/quickstart
        runtime_env:
          env_vars: {AWS_DEFAULT_REGION: us-west-2}
        deployments:
          - name: api
            num_replicas: 2
          - name: concept-space
            ray_actor_options: {num_cpus: 2}
            autoscaling_config: {min_replicas: 1, max_replicas: 8, target_ongoing_requests: 32}
          - name: language-model
            ray_actor_options: {num_cpus: 2}
            autoscaling_config: {min_replicas: 1, max_replicas: 4, target_ongoing_requests: 8}
  rayClusterConfig:
    rayVersion: 2.61.0
    authOptions: {mode: token}
    enableInTreeAutoscaling: true
    autoscalerOptions: {version: v2, idleTimeoutSeconds: 300}
    headGroupSpec:
      # With no CPUs to give, the head runs no model.
      rayStartParams: {disable-usage-stats: "true", num-cpus: "0"}
      template:
        spec:
          serviceAccountName: amended
          restartPolicy: Never
          containers:
            - name: head
              image: &image registry.example.com/amended:0.1.0
              # Not optional: without the secret no pod starts, so the API is never left open.
              env: &token
                - name: AMENDED_API_TOKEN
                  valueFrom:
                    secretKeyRef: {name: amended-api, key: token}
              envFrom: &secret
                - secretRef: {name: amended, optional: true}
              ports:
                - {name: gcs-server, containerPort: 6379}
                - {name: dashboard, containerPort: 8265}
                - {name: serve, containerPort: 8000}
                - {name: metrics, containerPort: 8080}
              resources:
                requests: &head {cpu: "2", memory: 8Gi}
                limits: *head
    workerGroupSpecs:
      - groupName: cpu
        replicas: 1
        minReplicas: 1
        maxReplicas: 6
        template:
          spec:
            serviceAccountName: amended
            restartPolicy: Never
            containers:
              - name: worker
                image: *image
                env: *token
                envFrom: *secret
                resources:
                  requests: &cpu {cpu: "4", memory: 12Gi}
                  limits: *cpu
