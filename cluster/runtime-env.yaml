# Dependencies and settings for a job. From the root of the repository:
#
#   ray job submit --working-dir . --runtime-env cluster/runtime-env.yaml -- python jobs/run.py ...
#
# The submitting shell's variables do not travel with a job; these do. Ray's dashboard shows them,
# so put no secret here: nodes get AWS credentials from their role or their own environment.

# The tested versions, installed once on each node. `ray job submit` sends this file's lines, so a
# change to it gives even a running node a new environment. The package itself comes with
# `--working-dir`. Delete `pip` if the nodes run the Dockerfile's image.
pip: constraints.txt
config:
  # PyTorch with CUDA is several gigabytes. The head needs RAY_JOB_START_TIMEOUT_SECONDS to be at
  # least as long, as aws.yaml sets it; by default Ray ends a job that has not started in 900.
  setup_timeout_seconds: 1800

env_vars:
  # Your server. Start it with `--allowed-hosts` naming this host and port, or it answers 403.
  MLFLOW_TRACKING_URI: http://mlflow.example.com:5000
  MLFLOW_EXPERIMENT_NAME: amended
  AWS_DEFAULT_REGION: us-west-2
  # For an S3 other than Amazon's:
  # AWS_ENDPOINT_URL: http://minio.example.com:9000

# Git-ignored files stay behind too.
excludes: [/.git, /benchmarks, /docs, /tests]
