# The API and its page on a running Ray cluster whose nodes have amended installed. On the head:
#
#   serve deploy cluster/serve.yaml
#
# To require a bearer token, set AMENDED_API_TOKEN on every node before Ray starts. Do not put it
# in this file: Ray's dashboard shows the file.
proxy_location: EveryNode
http_options:
  host: 127.0.0.1  # Behind a load balancer use 0.0.0.0, and set the token.
  port: 8000

applications:
  - name: amended
    route_prefix: /
    import_path: amended.serving.application:build
    args:
      run: s3://example-bucket/runs/best
      language_model: models:/slang-language-model@newest
    runtime_env:
      env_vars:
        MLFLOW_TRACKING_URI: http://mlflow.example.com:5000  # only for models:/ URIs
        AWS_DEFAULT_REGION: us-west-2
    # Delete the entry of a model that you do not serve.
    deployments:
      - name: api
        num_replicas: 2
      - name: concept-space
        ray_actor_options: {num_cpus: 2}
        autoscaling_config: {min_replicas: 1, max_replicas: 8, target_ongoing_requests: 32}
        user_config: {max_batch_size: 32}
      - name: language-model
        ray_actor_options: {num_cpus: 2}  # For a GPU, add num_gpus: 1.
        autoscaling_config: {min_replicas: 1, max_replicas: 4, target_ongoing_requests: 8}
        user_config: {max_batch_size: 8}
