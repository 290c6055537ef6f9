import io
import json
import zlib
from collections import Counter

import datasets
import huggingface_hub.constants
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import yaml

from amended.corpora.planning import plan_shards
from amended.corpora.reading import read_documents
from amended.errors import InputError
from amended.storage.hub import is_on_hub
from tests.publishers import serving

COMMIT = "c0ffee" * 6 + "c0de"
SUBSETS = ["20220301.en", "20231101.de", "20231101.en"]


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """The routes of the hub that `datasets` uses to list and read a data set."""
    configs = [
        {
            "config_name": name,
            "data_files": [{"split": s, "path": f"{name}/{s}-*"} for s in ("train", "test")],
        }
        for name in SUBSETS
    ]
    contents = {"README.md": f"---\n{yaml.safe_dump({'configs': configs})}---\n".encode()}
    for path in (
        f"{subset}/{split}-0.parquet" for subset in SUBSETS for split in ("train", "test")
    ):
        pq.write_table(pa.table({"title": [path], "text": ["A cat sat."]}), file := io.BytesIO())
        contents[path] = file.getvalue()
    entries = [{"type": "file", "path": p, "size": len(c), "oid": "0"} for p, c in contents.items()]
    entries += [{"type": "directory", "path": subset, "oid": "0"} for subset in SUBSETS]
    api, info = "/api/datasets/acme/wiki", json.dumps({"id": "acme/wiki", "sha": COMMIT}).encode()
    site = {api: info}
    for revision in ("main", COMMIT):
        site |= {f"/datasets/acme/wiki/resolve/{revision}/{p}": c for p, c in contents.items()}
        site[f"{api}/revision/{revision}"] = info
        for folder in ("", *SUBSETS):
            inside = [each for each in entries if each["path"].rpartition("/")[0] == folder]
            tree = f"{api}/tree/{revision}/{folder}".rstrip("/")
            site[tree] = json.dumps(inside).encode()
            site[f"{tree}?recursive"] = json.dumps(inside if folder else entries).encode()

    def headers(path):
        if path in site:
            return {"X-Repo-Commit": COMMIT, "ETag": f'"{zlib.crc32(site[path]):x}"'}
        return {"X-Error-Code": "EntryNotFound" if "acme/wiki" in path else "RepoNotFound"}

    with serving(site, headers) as server:
        constants, template = huggingface_hub.constants, "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "ENDPOINT", server.url)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", server.url + template)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setattr(datasets.config, "HF_ENDPOINT", server.url)
        monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "datasets")
        for library in (constants, datasets.config):
            monkeypatch.setattr(library, "HF_HUB_OFFLINE", False)
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        huggingface_hub.HfFileSystem.clear_instance_cache()
        yield
    huggingface_hub.HfFileSystem.clear_instance_cache()


@pytest.mark.parametrize(
    ("source", "language", "expected"),
    [
        ("acme/wiki", "en", "20231101.en/train-0.parquet"),
        ("hf://datasets/acme/wiki", "de", "20231101.de/train-0.parquet"),
        ("hf://datasets/acme/wiki/20220301.en", "en", "20220301.en/train-0.parquet"),
        (f"hf://datasets/acme/wiki@{COMMIT}/*.de/test-*", "en", "20231101.de/test-0.parquet"),
    ],
)
def test_a_hub_data_set_is_streamed_at_one_commit(hub, source, language, expected):
    [shard] = plan_shards([source], language=language)
    assert COMMIT in shard.uri
    assert [(d.source, d.text) for d in read_documents(shard, Counter())] == [
        (expected, "A cat sat.")
    ]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("acme/wiki", "Choose one, as in hf://datasets/acme/wiki/20220301.en"),
        ("acme/nothing", "no such file or folder, and no such data set"),
        ("hf://datasets/acme/wiki/nothing", "no data files"),
        ("hf://acme", "expected hf://datasets/OWNER/NAME"),
    ],
)
def test_what_the_hub_does_not_have_is_explained(hub, source, message):
    with pytest.raises(InputError, match=message):
        plan_shards([source], language="fr")


def test_a_mistyped_path_is_not_sent_to_the_hub(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "texts").mkdir()
    assert is_on_hub("wikimedia/wikipedia")
    assert not any(map(is_on_hub, ["texts/typo", "other/a.txt", "./a/b", "a/b/c", "s3://a/b", "a"]))
