"""Recipes from YAML: `extends`, `--set` and variants."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from amended.errors import InputError
from amended.pipeline.recipe import FORMAT_VERSION, Recipe
from amended.settings import parse
from amended.storage import uris

BUNDLED = Path(__file__).parents[1] / "recipes"
MAX_BYTES = 1_000_000
HEADER = "# The resolved recipe of this run, written by amended.\n"


def load_recipe(reference: str, overrides: Mapping[str, str] | None = None) -> Recipe:
    """A bundled name or a YAML file, with dotted keys set to YAML values."""
    values = _read(_find(reference), seen=())
    for key, text in (overrides or {}).items():
        value = _parse_yaml(text, f"--set {key}")
        for name in reversed(key.split(".")):
            value = {name: value}
        values = merge(values, value)
    recipe = parse(Recipe, values, reference)
    variants_of(recipe)
    return recipe


def variants_of(recipe: Recipe) -> dict[str, Recipe]:
    """Each variant as a recipe of its own."""
    base = recipe.model_dump(exclude_unset=True, exclude={"variants"})
    variants = {}
    for name, changes in recipe.variants.items():
        if shared := {"variants", "resources", "name"} & changes.keys():
            raise InputError(f"The variant {name} cannot change {', '.join(sorted(shared))}.")
        values = merge(base, changes) | {"name": f"{recipe.name}-{name}"}
        variants[name] = parse(Recipe, values, f"variant {name}")
    return variants


def to_yaml(recipe: Recipe) -> str:
    """Every setting, defaults included, so that it runs the same under later defaults."""
    values = {k: v for k, v in recipe.model_dump(mode="json").items() if v is not None}
    return HEADER + yaml.safe_dump(values, sort_keys=False, allow_unicode=True)


def merge(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """Sections are merged key by key; any other value, null included, replaces the old one."""
    merged = dict(base)
    for key, value in changes.items():
        both_sections = isinstance(value, dict) and isinstance(base.get(key), dict)
        merged[key] = merge(base[key], value) if both_sections else value
    return merged


def _find(reference: str, beside: str | None = None) -> str:
    bundled = {path.stem: path for path in BUNDLED.glob("*.yaml")}
    if reference in bundled:
        return uris.resolve(bundled[reference])
    relative = not (uris.is_remote(reference) or Path(reference).anchor or reference[:1] == "~")
    uri = uris.join(beside, reference) if beside and relative else reference
    if not uris.exists(uri) or uris.is_folder(uri):
        raise InputError(
            f"{reference} is neither a file nor a bundled recipe ({', '.join(sorted(bundled))})."
        )
    return uris.resolve(uri)


def _read(uri: str, seen: tuple[str, ...]) -> dict[str, Any]:
    if uri in seen:
        raise InputError(f"{uri} extends itself.")
    with uris.open_file(uri) as file:
        if file.size() > MAX_BYTES:
            raise InputError(f"{uri} is too large for a recipe: the limit is {MAX_BYTES:,} bytes.")
        values = _parse_yaml(file.read(), uri)
    if not isinstance(values, dict):
        raise InputError(f"{uri}: a recipe is a YAML mapping of sections, such as `mine:`.")
    if isinstance(version := values.get("version"), int) and version > FORMAT_VERSION:
        raise InputError(f"{uri} has version {version}, which needs a newer amended.")
    folder, _, filename = uri.rpartition("/")
    values.setdefault("name", re.sub(r"[^\w+.-]+", "-", Path(filename).stem, flags=re.ASCII))
    values["name"] = str(values["name"]).lstrip("_+.-") or "recipe"
    parent = values.pop("extends", None)
    base = _read(_find(str(parent), folder), (*seen, uri)) if parent else {}
    return merge(base, values)


class _Loader(yaml.SafeLoader):
    """Refuses what would quietly lose a stage: a key given twice, or with nothing after it."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, value in node.value:
            name, problem = str(key.value), None
            if name in seen:
                problem = f"{name} is given twice"
            elif value.tag.endswith(":null") and not value.value:
                problem = f"{name} is empty; write `{name}: {{}}` for defaults or `null` for none"
            if problem:
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
            seen.add(name)
        return super().construct_mapping(node, deep)


def _parse_yaml(content: str | bytes, origin: str) -> Any:
    try:
        return yaml.load(content, _Loader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InputError(f"{origin}, line {line}: {error.problem}.") from None
    except yaml.YAMLError:
        raise InputError(f"{origin} is not YAML text. Save it as UTF-8.") from None
