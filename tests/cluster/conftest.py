import functools
import gzip

import jsonschema
import pytest
import yaml

# Kubernetes checks a resource's own metadata itself, so a CRD says nothing about it.
METADATA = {"name": {"type": "string"}, "namespace": {}, "labels": {}, "annotations": {}}


def closed(schema):
    """The schema, with unknown keys refused wherever it lists the known ones."""
    schema = dict(schema)
    for key in ("items", "additionalProperties"):
        if isinstance(schema.get(key), dict):
            schema[key] = closed(schema[key])
    if "properties" in schema:
        schema["properties"] = {name: closed(each) for name, each in schema["properties"].items()}
        schema.setdefault("additionalProperties", False)
    return schema


@pytest.fixture(scope="session")
def kuberay_errors(shared_data):
    """A function from a RayJob, RayService or RayCluster to what is wrong with it."""

    @functools.cache
    def validator(kind):
        with gzip.open(shared_data / "kuberay" / f"ray.io_{kind.lower()}s.yaml.gz") as file:
            versions = yaml.load(file, yaml.CSafeLoader)["spec"]["versions"]
        schema = next(v for v in versions if v["name"] == "v1")["schema"]["openAPIV3Schema"]
        schema["properties"]["apiVersion"] = {"enum": ["ray.io/v1"]}
        schema["properties"]["metadata"] = {"properties": METADATA, "required": ["name"]}
        return jsonschema.Draft4Validator(closed(schema))

    def errors(resource):
        found = validator(resource["kind"]).iter_errors(resource)
        return [f"{error.json_path}: {error.message}" for error in found]

    return errors
