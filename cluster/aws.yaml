# A Ray cluster on AWS: a CPU head, and spot CPU, spot GPU and on-demand GPU workers that scale
# from zero. Validated against Ray's and EC2's schemas; never launched.
#
#   ray up cluster/aws.yaml
#   ray dashboard cluster/aws.yaml     # keeps a tunnel to the jobs API open on port 8265
#   ray job submit --address http://127.0.0.1:8265 --working-dir . \
#       --runtime-env cluster/runtime-env.yaml -- \
#       python jobs/run.py best --data s3://BUCKET/data --out s3://BUCKET/runs/best \
#       --workers 4 --gpus-per-worker 1
#
# First create the two instance profiles named below. Both need access to your bucket, which is how
# nodes get credentials. The head's must also launch instances and pass them the workers' role.
# It and you both need ssm:GetParameters, with which EC2 looks up the machine image below.
cluster_name: amended
# `ray up` copies ~/.ray/auth_token to the nodes, and creates it if need be.
auth_mode: token
max_workers: 16
idle_timeout_minutes: 5

provider:
  type: aws
  region: us-west-2
  cache_stopped_nodes: false

auth:
  ssh_user: ubuntu

# This image has Ray alone, and runtime-env.yaml adds the rest on each node.
docker:
  image: rayproject/ray:2.61.0-py311-gpu
  container_name: ray
  run_options: ["--ulimit nofile=65536:65536"]

head_node_type: head
available_node_types:
  head:
    resources: {}
    node_config:
      InstanceType: m7i.2xlarge
      IamInstanceProfile: {Name: amended-head}
      # Ray's default machine image has a GPU driver too old for this PyTorch.
      ImageId: &image resolve:ssm:/aws/service/deeplearning/ami/x86_64/base-oss-nvidia-driver-gpu-ubuntu-22.04/latest/ami-id
      BlockDeviceMappings: &disk
        - DeviceName: /dev/sda1
          Ebs: {VolumeSize: 200, VolumeType: gp3, Encrypted: true}
  cpu_spot:
    min_workers: 0
    max_workers: 8
    resources: {}
    node_config:
      InstanceType: m7i.4xlarge  # has bfloat16
      InstanceMarketOptions: {MarketType: spot}
      IamInstanceProfile: {Name: amended-worker}
      ImageId: *image
      BlockDeviceMappings: *disk
  gpu_spot:
    min_workers: 0
    max_workers: 6
    resources: {}
    node_config:
      InstanceType: g5.2xlarge  # one A10G
      InstanceMarketOptions: {MarketType: spot}
      IamInstanceProfile: {Name: amended-worker}
      ImageId: *image
      BlockDeviceMappings: *disk
  gpu:
    min_workers: 0
    max_workers: 2
    resources: {}
    node_config:
      InstanceType: g5.2xlarge
      IamInstanceProfile: {Name: amended-worker}
      ImageId: *image
      BlockDeviceMappings: *disk

cluster_synced_files: []
# Left out, these would install a nightly Ray.
setup_commands: []
head_setup_commands: []
head_start_ray_commands:
  - ray stop
  - >-
    RAY_JOB_START_TIMEOUT_SECONDS=2400
    ray start --head --port=6379 --dashboard-host=127.0.0.1 --disable-usage-stats
    --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ray stop
  - ray start --address=$RAY_HEAD_IP:6379
