# Dependencies and settings for a job. From the root of the repository:
#
#   ray job submit --working-dir . --runtime-env cluster/runtime-env.yaml -- python jobs/run.py ...
#
# The submitting shell's variables do not travel with a job; these do. Ray's dashboard shows them,
# so put no secret here: nodes get AWS credentials from their role or their own environment.

# Installed once on each node. Delete this line if the nodes run the Dockerfile's image.
pip: constraints.txt
config:
  setup_timeout_seconds: 1800  # PyTorch with CUDA is several gigabytes.

env_vars:
  MLFLOW_TRACKING_URI: http://mlflow.example.com:5000  # your server
  MLFLOW_EXPERIMENT_NAME: amended
  AWS_DEFAULT_REGION: us-west-2
  # For an S3 other than Amazon's:
  # AWS_ENDPOINT_URL: http://minio.example.com:9000

# Git-ignored files stay behind too.
excludes: [/.git, /benchmarks, /docs, /tests]
