import contextlib
import gzip
import hashlib
import io
import json
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from amended import catalogue
from amended.catalogue.fetch import fetch
from amended.cli.main import main
from amended.errors import AmendedError, InputError
from tests.publishers import WHOLE_WORDNET, serving, wordnet_archive

REAL = catalogue.data_sets()


def routes(name):
    return [
        f"/{download.url.removeprefix('https://')}/{file}"
        for download in REAL[name].downloads
        for pattern in download.files
        for file in catalogue.expand_braces(pattern)
    ]


def no_bar(description):
    return contextlib.nullcontext(lambda done, total: None)


@pytest.fixture
def site():
    return {}


@pytest.fixture(autouse=True)
def mirror(site, monkeypatch):
    with serving(site) as server:
        monkeypatch.setenv("AMENDED_MIRROR", server.url)
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        yield server


@pytest.fixture
def publish(site, monkeypatch):
    """Put made-up content at a data set's addresses, and its checksum in the catalogue."""
    entries = {name: entry.model_copy(deep=True) for name, entry in REAL.items()}
    monkeypatch.setattr(catalogue, "data_sets", lambda: entries)

    def publish(name, content):
        site.update(dict.fromkeys(routes(name), content))
        for download in entries[name].downloads:
            checksum = hashlib.sha256(content).hexdigest()
            download.files.update(
                {file: known and checksum for file, known in download.files.items()}
            )

    return publish


def test_semcor_is_derived_from_its_xml(tmp_path, publish):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as files:
        files.writestr(
            "semcor/brown1/tagfiles/br-a01.xml",
            '<contextfile><p><s><wf pos="DT">The</wf>'
            '<wf pos="NN" lemma="tea_kettle" lexsn="1:06:00::">tea_kettles</wf>'
            '<wf pos="VB" lemma="sing" lexsn="2:32:09::">sang</wf><punc>.</punc>'
            "</s></p></contextfile>",
        )
    publish("wordnet-database", wordnet_archive(WHOLE_WORDNET))
    publish("semcor", archive.getvalue())
    fetch(["semcor"], str(tmp_path), no_bar)
    rows = catalogue.load("semcor", "examples", str(tmp_path)).table.to_pylist()
    assert {row["text"] for row in rows} == {"The tea kettles sang."}
    assert [(row["concept"], row["sense_id"], row["start"], row["end"]) for row in rows] == [
        ("the", None, 0, 3),
        ("tea kettle", "tea_kettle%1:06:00::", 4, 15),
    ]


def test_a_root_can_be_on_s3(bucket, publish):
    publish("wordnet-database", wordnet_archive())
    fetch(["wordnet"], bucket, no_bar)
    assert catalogue.load("wordnet", "glossary", bucket).read == 3


def test_a_set_is_fetched_once_and_then_loads_by_name(tmp_path, publish, mirror):
    publish("conceptnet", b"cat\tfurry\n")
    progress = []
    fetch(
        ["conceptnet"],
        str(tmp_path),
        lambda _: contextlib.nullcontext(lambda *a: progress.append(a)),
    )
    assert progress == [(10, 10), (10, 10)]
    assert catalogue.load("conceptnet", "pairs", str(tmp_path)).read == 2
    [again] = fetch(["conceptnet"], str(tmp_path), no_bar)
    assert again.skipped
    assert len(mirror.asked) == 2


def test_a_failed_fetch_is_not_found_and_resumes(tmp_path, publish, site, mirror):
    publish("conceptnet", b"cat\tfurry\n")
    first, second = routes("conceptnet")
    site[second] = b"cat\tdamaged\n"
    with pytest.raises(AmendedError, match=r"clean_valid_cnetp\.tsv does not have the SHA-256"):
        fetch(["conceptnet"], str(tmp_path), no_bar)
    assert catalogue.find("conceptnet", str(tmp_path)) is None
    site[second] = site[first]
    fetch(["conceptnet"], str(tmp_path), no_bar)
    assert mirror.asked == [first, second, second]


@pytest.mark.parametrize(
    ("content", "missing_bytes", "message"),
    [
        (None, 0, "Could not download .* 404"),
        (b"half", 4, "Could not download"),
        (b"version https://git-lfs.github.com/spec/v1", 0, "Git LFS pointer"),
    ],
)
def test_a_bad_download_leaves_no_file(tmp_path, publish, mirror, content, missing_bytes, message):
    if content:
        publish("wikipedia", content)
    mirror.missing_bytes = missing_bytes
    with pytest.raises(AmendedError, match=message):
        fetch(["wikipedia"], str(tmp_path), no_bar)
    assert list(tmp_path.rglob("*.parquet")) == []


def test_mentions_are_mined_from_the_original(tmp_path, publish):
    content = io.BytesIO()
    pq.write_table(pa.table({"title": ["Cat"], "text": ["The cat sat on the mat."]}), content)
    publish("wikipedia", content.getvalue())
    publish("paper-vocabulary", b"cat\ndog\n")
    fetched = fetch(["wikipedia-mentions"], str(tmp_path), no_bar)
    assert [each.name for each in fetched] == [
        "wikipedia",
        "paper-vocabulary",
        "wikipedia-mentions",
    ]
    [row] = catalogue.load("wikipedia-mentions", "mentions", str(tmp_path)).table.to_pylist()
    assert (row["concept"], row["start"], row["source"]) == ("cat", 4, "Cat")


def test_dictionaries_are_derived_without_the_benchmarks_sentences(tmp_path, publish):
    publish("wordnet-database", wordnet_archive())
    publish("wic-tsv", b"kettle\t1\tThe kettle sang .\n")
    publish("oxford-examples", b"kettle\tthe kettle sang .\ta pot\nurn\tan old urn .\ta vase\n")
    fetch(["wordnet", "wordnet-examples", "oxford-examples"], str(tmp_path), no_bar)

    def column(name, kind, column):
        return catalogue.load(name, kind, str(tmp_path)).table[column].to_pylist()

    assert column("wordnet", "glossary", "example") == [None] * 3
    assert sorted(column("wordnet-examples", "mentions", "text")) == [
        "apples galore",
        "two kettles boiled",
    ]
    assert column("oxford-examples", "mentions", "text") == ["an old urn ."]
    assert column("oxford-examples", "glossary", "definition") == ["a vase"]


def test_names_and_folders_are_checked_before_any_download(tmp_path, mirror):
    with pytest.raises(InputError, match="Did you mean chatgpt"):
        fetch(["coda21", "chat-gpt"], str(tmp_path), no_bar)
    (tmp_path / "urban").mkdir()
    (tmp_path / "urban" / "mine.csv").write_text("word,meaning")
    with pytest.raises(InputError, match=r"mine\.csv is in the way"):
        fetch(["urban"], str(tmp_path), no_bar)
    assert mirror.asked == []


def test_the_command_shows_the_licence(tmp_path, publish, capsys):
    publish("wic-tsv", b"text")
    assert main(["fetch", "wic-tsv", "--data", str(tmp_path), "--json"]) == 0
    output = capsys.readouterr()
    assert "CC BY 4.0" in output.err
    assert [each["state"] for each in json.loads(output.out)["data_sets"]] == ["fetched"]


def test_the_real_files_have_the_catalogues_checksums(tmp_path, shared_data, site):
    for route in routes("wic-tsv"):
        site[route] = (shared_data / "wic-tsv" / route.partition("/data/en/")[2]).read_bytes()
    folder = shared_data / "concept-property"
    for route, part in zip(routes("chatgpt"), ("train", "val"), strict=True):
        site[route] = gzip.decompress((folder / f"chatgpt_{part}.tsv.gz").read_bytes())
    assert [each.skipped for each in fetch(["wic-tsv", "chatgpt"], str(tmp_path), no_bar)] == [
        False
    ] * 2
