import io
import json
from collections import Counter

import huggingface_hub.constants
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from amended.corpora.planning import plan_shards
from amended.corpora.reading import read_documents
from amended.errors import InputError
from amended.storage.hub import is_on_hub
from tests.publishers import serving

COMMIT = "c0ffee" * 6 + "c0de"
SUBSETS = ["20220301.en", "20231101.de", "20231101.en"]


@pytest.fixture
def hub(monkeypatch):
    """The routes of the hub that listing and reading a data set use."""
    api, site, siblings = "/api/datasets/acme/wiki", {}, [{"rfilename": "README.md", "size": 1}]
    for subset in SUBSETS:
        listing = []
        for split in ("train", "test"):
            content, path = io.BytesIO(), f"{subset}/{split}-0.parquet"
            pq.write_table(pa.table({"title": [path], "text": ["A cat sat."]}), content)
            site[f"/datasets/acme/wiki/resolve/{COMMIT}/{path}"] = content.getvalue()
            siblings.append({"rfilename": path, "size": content.tell()})
            listing.append({"type": "file", "path": path, "size": content.tell(), "oid": "0"})
        site[f"{api}/tree/{COMMIT}/{subset}"] = json.dumps(listing).encode()
    configs = [
        {
            "config_name": name,
            "data_files": [{"split": s, "path": f"{name}/{s}-*"} for s in ("train", "test")],
        }
        for name in SUBSETS
    ]
    info = {
        "id": "acme/wiki",
        "sha": COMMIT,
        "siblings": siblings,
        "cardData": {"configs": configs},
    }
    site[api] = site[f"{api}/revision/{COMMIT}"] = json.dumps(info).encode()
    with serving(site) as server:
        monkeypatch.setattr(huggingface_hub.constants, "ENDPOINT", server.url)
        template = server.url + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(huggingface_hub.constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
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
