# One recipe on Kubernetes, on a cluster that lasts as long as the job. Validated against the CRD
# of KubeRay 1.7.0; never launched.
#
# Build the Dockerfile's image, put in your image, bucket and MLflow server, and then:
#
#   kubectl create serviceaccount amended   # and give it a role that can use the bucket
#   kubectl apply -f cluster/rayjob.yaml
#
# Without such a role, put AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY in a Secret called amended.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: amended
spec:
  entrypoint: >-
    python /home/ray/amended/jobs/run.py best
    --data s3://example-bucket/data --out s3://example-bucket/runs/best
    --workers 4 --gpus-per-worker 1
  runtimeEnvYAML: |
    env_vars:
      MLFLOW_TRACKING_URI: http://mlflow.example.com:5000
      AWS_DEFAULT_REGION: us-west-2
  # A retry runs the same command on a new cluster, which resumes from the bucket.
  backoffLimit: 2
  shutdownAfterJobFinishes: true
  ttlSecondsAfterFinished: 600
  rayClusterSpec:
    rayVersion: 2.61.0
    authOptions: {mode: token}
    enableInTreeAutoscaling: true
    autoscalerOptions: {version: v2, idleTimeoutSeconds: 300}
    headGroupSpec:
      rayStartParams: {disable-usage-stats: "true"}
      template:
        spec:
          serviceAccountName: amended
          restartPolicy: Never
          containers:
            - name: head
              image: &image registry.example.com/amended:0.1.0
              envFrom: &secret
                - secretRef: {name: amended, optional: true}
              resources:
                requests: &head {cpu: "4", memory: 16Gi}
                limits: *head
    workerGroupSpecs:
      - groupName: cpu
        replicas: 0
        minReplicas: 0
        maxReplicas: 8
        template:
          spec:
            serviceAccountName: amended
            restartPolicy: Never
            containers:
              - name: worker
                image: *image
                envFrom: *secret
                resources:
                  requests: &cpu {cpu: "14", memory: 48Gi}
                  limits: *cpu
      - groupName: gpu
        replicas: 0
        minReplicas: 0
        maxReplicas: 8
        template:
          spec:
            serviceAccountName: amended
            restartPolicy: Never
            tolerations:
              - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
            containers:
              - name: worker
                image: *image
                envFrom: *secret
                resources:
                  requests: &gpu {cpu: "6", memory: 24Gi, nvidia.com/gpu: "1"}
                  limits: *gpu
