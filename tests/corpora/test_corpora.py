import bz2
import gzip
import io
import json
from collections import Counter

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from amended.corpora import planning
from amended.corpora.planning import group_shards, plan_shards
from amended.corpora.reading import read_documents
from amended.errors import InputError
from amended.storage import files, limits, uris
from tests.publishers import DUMP_HEAD, dump, page

ARTICLES = {f"Café & {n}": f"Article {n} is about a café. It has {n} tables." for n in range(200)}
ROWS = [{"id": n, "title": title, "text": text} for n, (title, text) in enumerate(ARTICLES.items())]
PAGES = [page(title, text) for title, text in ARTICLES.items()]


def parquet(rows, **options):
    content = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(rows), content, **options)
    return content.getvalue()


CORPORA = {
    "plain.txt": "\r\n".join(ARTICLES.values()).encode("utf-8-sig"),
    "wiki_00": "".join(
        f'<doc id="1" url="u" title="{title.replace("&", "&amp;")}">\n{title}\n\n{text}\n</doc>\n'
        for title, text in ARTICLES.items()
    ).encode(),
    "wiki_01": "\n".join(
        json.dumps({"url": "?curid=1", "title": title, "text": f"{title}\n\n{text}"})
        for title, text in ARTICLES.items()
    ).encode(),
    "rows.jsonl": "\n".join(map(json.dumps, ROWS)).encode(),
    "one-group.parquet": parquet(ROWS),
    "groups.parquet": parquet(ROWS, row_group_size=7),
    "export.xml": dump(*PAGES).encode(),
}


@pytest.fixture
def small_shards(monkeypatch):
    monkeypatch.setattr(planning, "MIN_SHARD_BYTES", 1500)
    monkeypatch.setattr(files, "BLOCK_BYTES", 301)
    monkeypatch.setattr("amended.corpora.pieces.PIECE_BYTES", 301)


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def read(*sources, counts=None, **options):
    shards = plan_shards([str(source) for source in sources], **options)
    counts = Counter() if counts is None else counts
    documents = [document for shard in shards for document in read_documents(shard, counts)]
    lines = [(d.source, line.lstrip("\ufeff")) for d in documents for line in d.text.splitlines()]
    return [(source, line) for source, line in lines if line not in ("", source)]


@pytest.mark.parametrize("name", CORPORA)
@pytest.mark.parametrize("ending", ["", ".gz", ".bz2"])
def test_each_format_gives_every_article_once(tmp_path, small_shards, name, ending):
    compress = {"": bytes, ".gz": gzip.compress, ".bz2": bz2.compress}[ending]
    path = write(tmp_path / f"{name}{ending}", compress(CORPORA[name]))
    sources = [path.name] * len(ARTICLES) if name == "plain.txt" else ARTICLES
    assert read(path) == list(zip(sources, ARTICLES.values(), strict=True))
    assert (len(plan_shards([str(path)])) > 4) == (not ending)


@pytest.mark.parametrize("name", CORPORA)
@pytest.mark.parametrize("ending", [".gz", ".bz2"])
@pytest.mark.parametrize("kept", [0, 0.5, 0.995])
def test_a_truncated_archive_is_named(tmp_path, name, ending, kept):
    content = (gzip if ending == ".gz" else bz2).compress(CORPORA[name])
    with pytest.raises(InputError, match=f"{name}{ending} is truncated"):
        read(write(tmp_path / f"{name}{ending}", content[: int(len(content) * kept)]))


@pytest.mark.parametrize("name", ["wiki_00", "groups.parquet", "export.xml"])
def test_a_truncated_file_is_named(tmp_path, small_shards, name):
    with pytest.raises(InputError, match=f"{name}.* truncated"):
        read(write(tmp_path / name, CORPORA[name][:-13]))


@pytest.mark.parametrize("compression", [gzip, bz2])
def test_a_damaged_archive_is_named(tmp_path, compression):
    content = bytearray(compression.compress(CORPORA["plain.txt"]))
    content[len(content) // 2] ^= 0xFF
    path = write(tmp_path / ("a.gz" if compression is gzip else "a.bz2"), content)
    with pytest.raises(InputError, match=f"{path.name} is truncated or damaged"):
        read(path)


def multistream(folder, name, index):
    streams, lines = [bz2.compress(DUMP_HEAD.encode())], []
    for first in range(0, len(PAGES), 10):
        lines += [f"{sum(map(len, streams))}:{first + n}:Title: {n}\n" for n in range(10)]
        streams.append(bz2.compress("".join(PAGES[first : first + 10]).encode()))
    write(folder / index, bz2.compress("".join(lines).encode()))
    return write(folder / name, b"".join(streams) + bz2.compress(b"</mediawiki>\n"))


@pytest.mark.parametrize(
    ("name", "index"),
    [
        ("en-multistream.xml.bz2", "en-multistream-index.txt.bz2"),
        ("en-multistream1.xml-p1p9.bz2", "en-multistream-index1.txt-p1p9.bz2"),
    ],
)
def test_a_multistream_dump_is_divided_by_its_index(tmp_path, small_shards, name, index):
    path = multistream(tmp_path, name, index)
    assert len(plan_shards([str(path)])) > 4
    assert read(path) == read(tmp_path) == list(ARTICLES.items())
    (tmp_path / index).unlink()
    assert len(plan_shards([str(path)])) == 1
    assert read(path) == list(ARTICLES.items())


def test_a_multistream_dump_that_does_not_fit_its_index_is_refused(tmp_path, small_shards):
    path = multistream(tmp_path, "a-multistream.xml.bz2", "a-multistream-index.txt.bz2")
    whole = path.read_bytes()
    for content, cause in [
        (whole[: len(whole) // 2], "truncated"),
        (whole[: whole.rindex(b"BZh9")], "truncated"),
        (bz2.compress(b" ") + whole, "the index of another dump"),
    ]:
        with pytest.raises(InputError, match=cause):
            read(write(path, content))


def test_only_the_latest_revisions_of_articles_are_read(tmp_path):
    content = dump(
        page("Cat", "Old.", "[[Datei:a.png|mini|A caption]]New."),
        page("Kitty", "Text.", extra='<ns>0</ns><redirect title="Cat" />'),
        page("Puss", "#redirect [[Cat]]"),
        page("Talk:Cat", "Chat.", extra="<ns>1</ns>"),
        page("Talk:Dog", "Chat.", extra=""),
        page("Cats: A Musical", "Songs.", extra=""),
    )
    counts = Counter()
    found = read(write(tmp_path / "a.xml", content), counts=counts)
    assert found == [("Cat", "New."), ("Cats: A Musical", "Songs.")]
    assert counts == {"redirect page": 2, "page in another namespace": 2}


def test_an_entity_bomb_is_refused_before_any_work(tmp_path):
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
    prolog = f'<?xml version="1.0"?><!DOCTYPE mediawiki [<!ENTITY e0 "ha">{entities}]>'
    path = write(tmp_path / "bomb.xml", prolog + dump("<page><title>&e9;</title></page>"))
    with pytest.raises(InputError, match=r"bomb\.xml has a DOCTYPE"):
        plan_shards([str(path)])


LONG = "word " * 100_000


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", f"Short.\n{LONG}", "a.txt, line 2: the line"),
        ("a.jsonl", json.dumps({"text": LONG}), "a.jsonl, line 1: the line"),
        ("wiki", '<doc title="A">\n' + LONG.replace(" ", "\n") + "</doc>\n", "line 1: the article"),
        ("a.xml", dump(page("Big", LONG)), "a.xml, 'Big': the page"),
        ("a.parquet", parquet([{"text": "a"}, {"text": LONG}]), "a.parquet, row 2: the text"),
    ],
    ids=range(5),
)
def test_limits(tmp_path, monkeypatch, name, content, message):
    path = write(tmp_path / name, content)
    assert read(path)
    monkeypatch.setattr(limits, "MAX_LINE_BYTES", 100_000)
    monkeypatch.setattr(limits, "MAX_DOCUMENT_BYTES", 100_000)
    with pytest.raises(InputError, match=f"{message} is longer than the limit"):
        read(path)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.jsonl", '{"text": "Fine."}\n"é"'.encode("cp1252"), "a.jsonl, line 2: not UTF-8"),
        ("a.png", b"PNG\0\0", "a.png is not UTF-8 text"),
        ("a.xml", "<?xml version='1.0'?><a>Text.</a>", "nor a MediaWiki dump"),
        ("a.jsonl", '{"prose": "A cat."}\n', "line 1: no 'text' column among 'prose'"),
        ("a.jsonl", '{"text": "A cat."}\n' + "{oops\n" * 5, "line 2: not a JSON object"),
        ("a.parquet", parquet([{"text": 7}]), "'text' holds int64, not text"),
        ("a.txt", "", "the corpus is empty"),
    ],
    ids=range(7),
)
def test_what_is_no_corpus_is_explained(tmp_path, name, content, message):
    with pytest.raises(InputError, match=message):
        read(write(tmp_path / name, content))


def test_rows_without_text_are_counted(tmp_path):
    lines = ['{"prose": "A cat."}', '{"prose": null}', "{oops", '{"prose": "A dog.", "id": 7}']
    counts = Counter()
    found = read(write(tmp_path / "a.jsonl", "\n".join(lines)), counts=counts, column="prose")
    assert found == [("a.jsonl", "A cat."), ("7", "A dog.")]
    assert counts == {"row without text": 1, "malformed row": 1}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", 'Title,Body\nCat,"It sat, purring."\n'),
        ("a.json", json.dumps([{"title": "Cat", "text": "It sat, purring."}], indent=1)),
    ],
)
def test_a_table_is_a_corpus_too(tmp_path, name, content):
    assert read(write(tmp_path / name, content)) == [("Cat", "It sat, purring.")]


def test_folders_and_globs_name_each_file_once_and_small_files_share_a_task(tmp_path):
    for name in ("AA/a.txt", "AB/a.txt", "AB/.notes.txt"):
        write(tmp_path / name, "A cat.")
    assert read(tmp_path, tmp_path / "*/a.txt") == [("AA/a.txt", "A cat."), ("AB/a.txt", "A cat.")]
    assert len(group_shards(plan_shards([str(tmp_path)]))) == 1


def test_a_saved_data_set(tmp_path, small_shards, monkeypatch):
    import datasets

    monkeypatch.setattr(datasets.config, "DEFAULT_MAX_BATCH_SIZE", 10)
    data = datasets.DatasetDict(train=datasets.Dataset.from_list(ROWS))
    data.save_to_disk(tmp_path, num_shards={"train": 2})
    first = min((tmp_path / "train").glob("*.arrow"))
    write(tmp_path / "train" / "cache-1.arrow", first.read_bytes())
    assert read(tmp_path) == read(tmp_path / "train") == list(ARTICLES.items())
    assert len(plan_shards([str(tmp_path)])) > 4
    write(first, first.read_bytes()[:-8])
    assert f"{first.name} is truncated" in plan_shards([str(first.parent)])[0].fault
    first.unlink()
    with pytest.raises(InputError, match=f"{first.name} is missing"):
        read(tmp_path)


def test_the_real_multistream_dump(shared_data, small_shards):
    counts = Counter()
    shards = plan_shards([str(shared_data / "wikipedia/dumps/repacked-*")])
    articles = [document for shard in shards for document in read_documents(shard, counts)]
    assert len(shards) > 1
    assert len(articles) + counts.total() == 120
    assert articles[0].text.startswith("Anarchism is a political philosophy that advocates")


def test_shards_are_read_by_range_from_s3(tmp_path, bucket, small_shards):
    multistream(tmp_path, "a-multistream.xml.bz2", "a-multistream-index.txt.bz2")
    for name in ("rows.jsonl", "groups.parquet"):
        write(tmp_path / name, CORPORA[name])
    uris.copy_folder(str(tmp_path), bucket)
    assert read(bucket) == list(ARTICLES.items()) * 3
    assert len(plan_shards([f"{bucket}/*.xml.bz2"])) > 4
