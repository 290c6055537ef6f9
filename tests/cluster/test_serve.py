import re
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version

import pytest
import yaml
from ray import serve
from ray._common.utils import import_attr
from ray.serve import schema

from amended.serving import application
from amended.serving.contents import Contents
from amended.storage import uris
from tests.servers import ROOT, free_port, wait_until

SERVE = (ROOT / "cluster/serve.yaml").read_text()
SERVICE = (ROOT / "cluster/rayservice.yaml").read_text()
ON_KUBERNETES = yaml.safe_load(SERVICE)["spec"]["serveConfigV2"]


def unknown_keys(config):
    """Serve's own validation lets most typos pass."""
    (app,) = config["applications"]
    parts = [
        (config, schema.ServeDeploySchema),
        (config["http_options"], schema.HTTPOptionsSchema),
        (app, schema.ServeApplicationSchema),
        (app["args"], Contents),
    ]
    for each in app["deployments"]:
        parts += [
            (each, schema.DeploymentSchema),
            (each.get("ray_actor_options", {}), schema.RayActorOptionsSchema),
            (each.get("autoscaling_config", {}), serve.config.AutoscalingConfig),
        ]
    return {key for part, model in parts for key in part if key not in model.model_fields}


@pytest.mark.parametrize("text", [SERVE, ON_KUBERNETES], ids=["serve.yaml", "rayservice.yaml"])
def test_the_serve_config_is_valid_and_holds_no_secret(text):
    config = yaml.safe_load(text)
    (app,) = schema.ServeDeploySchema.model_validate(config).applications
    assert unknown_keys(config) == set()
    assert unknown_keys(yaml.safe_load(text.replace("max_replicas", "typo"))) == {"typo"}
    assert import_attr(app.import_path) is application.build
    names = {application.API, application.SPACE, application.LANGUAGE_MODEL}
    assert {each.name for each in app.deployments} == names
    assert not re.search("KEY|SECRET|TOKEN|PASSWORD|@", str(app.runtime_env))


def test_the_rayservice_is_valid(kuberay_errors):
    assert kuberay_errors(yaml.safe_load(SERVICE)) == []
    assert kuberay_errors(yaml.safe_load(SERVICE.replace("secretKeyRef:", "secretRef:")))


def test_what_listens_beyond_loopback_has_the_token_on_every_pod():
    assert yaml.safe_load(SERVE)["http_options"]["host"] == "127.0.0.1"
    cluster = yaml.safe_load(SERVICE)["spec"]["rayClusterConfig"]
    assert (cluster["rayVersion"], cluster["authOptions"]) == (version("ray"), {"mode": "token"})
    for group in [cluster["headGroupSpec"], *cluster["workerGroupSpecs"]]:
        (container,) = group["template"]["spec"]["containers"]
        (token,) = (each for each in container["env"] if each["name"] == "AMENDED_API_TOKEN")
        assert not token["valueFrom"]["secretKeyRef"].get("optional")


@pytest.mark.slow
@pytest.mark.ray
def test_serve_yaml_deploys_a_run_from_s3_and_each_model_scales_alone(
    ray_instance, bucket, s3_server, tiny_space, tmp_path
):
    from tests.serving.hosts import Client
    from tests.tiny_run import make_run

    uris.copy_folder(str(make_run(tmp_path, tiny_space)), f"{bucket}/run")
    config, port = yaml.safe_load(SERVE), free_port()
    config["http_options"]["port"] = port
    (app,) = config["applications"]
    app["args"], app["runtime_env"] = (
        {"run": f"{bucket}/run"},
        {"env_vars": s3_server.environment()},
    )
    app["deployments"][0]["num_replicas"] = 1
    for deployment in app["deployments"][1:]:
        deployment["ray_actor_options"]["num_cpus"] = 0.5
        hurried = {"upscale_delay_s": 1, "metrics_interval_s": 1, "look_back_period_s": 2}
        deployment["autoscaling_config"] |= hurried | {"max_replicas": 2}

    def replicas(name):
        return sum(serve.status().applications["amended"].deployments[name].replica_states.values())

    try:
        serve.start(http_options=config["http_options"])
        # What `serve deploy` asks for, through the dashboard that this Ray does not run.
        serve.context._get_global_client().deploy_apps(schema.ServeDeploySchema(**config))
        wait_until(
            lambda: serve.status().applications["amended"].status in ("RUNNING", "DEPLOY_FAILED")
        )
        assert serve.status().applications["amended"].message == ""
        with Client(f"http://127.0.0.1:{port}", token=None) as client:
            wait_until(lambda: client.get("/healthz").status_code == 200)
            assert client.get("/v1/concepts?name=bank").json()["examples"]

            def keep_busy(_):
                while not enough:
                    client.ask("completions", prompt="We", max_tokens=64)

            enough = False
            with ThreadPoolExecutor(32) as pool:
                load = pool.map(keep_busy, range(32))
                try:
                    wait_until(lambda: replicas("language-model") == 2, seconds=120)
                finally:
                    enough = True
                list(load)
        assert replicas("concept-space") == 1
    finally:
        serve.shutdown()
