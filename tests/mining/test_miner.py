import json
import re
from collections import Counter

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from amended.corpora.planning import plan_shards
from amended.mining import filters, miner
from amended.mining.miner import Miner
from amended.mining.sampling import CANDIDATES, sample
from amended.mining.settings import MiningSettings
from tests.publishers import dump, page


def mine(path, content, concepts=("cat",), **options):
    path.write_text(content)
    table, counts = Miner(concepts, MiningSettings(**options)).mine(*plan_shards([str(path)]))
    assert table.schema == CANDIDATES
    return table, counts


def texts(table):
    return sorted(table["text"].to_pylist())


def test_every_sentence_is_kept_or_counted(tmp_path):
    content = (
        "Dr. Lee's  cat runs on .NET here. A cat sat down. A cat sat down. Good cat.\n"
        "The dog did not. This cat has a sentence of nine whole words.\n"
        f"A cat said {'a' * 400}."
    )
    table, counts = mine(tmp_path / "a.txt", content, max_words=8)
    assert texts(table) == ["A cat sat down.", "Dr. Lee's cat runs on .NET here."]
    assert counts == {"read": 7, "duplicate": 1, "too short": 1, "too long": 2, "no concept": 1}


def test_spans_refer_to_the_tidied_sentence(tmp_path):
    table, _ = mine(tmp_path / "a.txt", "İn\xa0a \t lit\xadtle cafe\u0301 we sat.", ["café"])
    [row] = table.select(["text", "start", "end"]).to_pylist()
    assert row == {"text": "İn a little café we sat.", "start": 12, "end": 16}


def test_no_markup_or_hole_reaches_a_sentence_of_a_dump(tmp_path):
    wikitext = (
        "The '''[[cat]]''' is small.<ref>A cat wrote this note.</ref> A cat is {{convert|1|m}} "
        "long. A cat has [[broken markup here.\n* A list of cat things\n"
    )
    table, counts = mine(tmp_path / "a.xml", dump(page("Cat", wikitext)))
    assert table.select(["text", "source"]).to_pylist() == [
        {"text": "The cat is small.", "source": "Cat"}
    ]
    assert counts == {"read": 4, "hole left by a template": 1, "markup": 1, "fragment": 1}


@pytest.mark.parametrize(
    "damaged",
    [
        "The cat () is small.",
        "The cat (; Latin: felis) is small.",
        "A cat can weigh up to .",
        "A cat is  long at birth.",
        "A cat roams an area of in a day.",
        "The cat has mass formula_3 at rest.",
    ],
)
def test_holes_in_extracted_text_are_recognised(tmp_path, damaged):
    content = f'<doc id="1" title="Cat">\nCat\n\nThe cat is small. {damaged}\n</doc>\n'
    table, counts = mine(tmp_path / "wiki_00", content)
    assert texts(table) == ["The cat is small."]
    assert counts["hole left by a template"] == 1


@pytest.mark.parametrize("gap", [" ", "", "&nbsp;"])
@pytest.mark.parametrize("short", ["approx.", "abt.", "c."])
def test_a_hole_after_an_abbreviation_takes_the_whole_sentence(tmp_path, short, gap):
    wikitext = (
        f"The cat lies {short}{gap}{{{{convert|3|km}}}} north. A cat is big. {{{{x}}}} is not."
    )
    table, _ = mine(tmp_path / "a.xml", dump(page("Cat", wikitext)))
    assert texts(table) == ["A cat is big."]


def test_words_are_counted_in_a_script_without_spaces(tmp_path):
    content = f"我今天去银行取了一些钱。银行。{'我今天去银行' * 20}。"
    table, counts = mine(tmp_path / "a.txt", content, ["银行"], language="zh")
    assert texts(table) == ["我今天去银行取了一些钱。"]
    assert counts == {"read": 3, "too short": 1, "too long": 1}


def numbered(count, word="cat"):
    return "".join(f"A {word} has number {n} here.\n" for n in range(count))


def test_the_sample_follows_the_seed_and_favours_no_part_of_the_corpus(tmp_path):
    def numbers(seed):
        table, _ = mine(tmp_path / "a.txt", numbered(400), per_concept=100, seed=seed)
        return {int(text.split()[4]) for text in texts(table)}

    samples = [numbers(seed) for seed in range(10)]
    assert samples[0] == numbers(0) != samples[1]
    quarters = Counter(number // 100 for chosen in samples for number in chosen)
    assert quarters.total() == 1000
    assert all(210 < count < 290 for count in quarters.values())  # 250, within 3 deviations.


def test_a_common_word_leaves_a_shard_already_sampled(tmp_path, monkeypatch):
    monkeypatch.setattr(filters, "CHARACTERS_PER_BATCH", 2000)
    rows = [{"text": line} for line in (numbered(2000) + numbered(3, "owl")).splitlines()]
    content = "\n".join(map(json.dumps, rows))
    table, _ = mine(tmp_path / "a.jsonl", content, ["cat", "owl"], per_concept=5)
    assert Counter(table["concept"].to_pylist()) == {"cat": 5, "owl": 3}


@settings(derandomize=True, deadline=None, max_examples=25)
@given(
    rows=st.lists(
        st.tuples(
            st.sampled_from(["cat", "owl", "cat or owl"]), st.integers(0, 30), st.integers(0, 3)
        ),
        min_size=1,
        max_size=80,
    ),
    per_concept=st.integers(1, 6),
    workers=st.integers(1, 3),
    random=st.randoms(use_true_random=False),
)
def test_any_division_of_the_work_gives_the_smallest_distinct_keys(
    tmp_path_factory, rows, per_concept, workers, random
):
    folder = tmp_path_factory.mktemp("corpus")
    for word, number, title in rows:
        with (folder / f"{random.randrange(5)}.jsonl").open("a") as file:
            print(
                json.dumps({"title": title, "text": f"The {word} is number {number}."}), file=file
            )
    shards = plan_shards([str(folder)])
    everything, _ = Miner(["cat", "owl"], MiningSettings(per_concept=1000)).mine(*shards)
    ordered = sorted(everything.to_pylist(), key=lambda row: row["key"])
    expected = [
        row
        for concept in ("cat", "owl")
        for row in [row for row in ordered if row["concept"] == concept][:per_concept]
    ]
    assert len(ordered) == len({(c, w, n) for w, n, _ in rows for c in w.split(" or ")})

    random.shuffle(shards)
    miners = [
        Miner(["owl", "cat"], MiningSettings(per_concept=per_concept)) for _ in range(workers)
    ]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(filters, "CHARACTERS_PER_BATCH", 200)
        patch.setattr(miner, "BATCHES_BETWEEN_PRUNINGS", 2)
        tables = [random.choice(miners).mine(shard)[0] for shard in shards]
    assert sample(pa.concat_tables(tables), per_concept).to_pylist() == expected


def test_a_corpus_with_nothing_to_find_gives_an_empty_table(tmp_path):
    assert mine(tmp_path / "a.txt", "Too short.")[0].num_rows == 0
    assert mine(tmp_path / "a.txt", "\n\n")[0].num_rows == 0


def test_real_wikitext_gives_clean_sentences(shared_data):
    shards = plan_shards([str(shared_data / "wikipedia/dumps/enwiki-table-markup.xml.bz2")])
    table, _ = Miner(["the"], MiningSettings(per_concept=10_000)).mine(*shards)
    assert table.num_rows > 100
    assert [text for text in texts(table) if re.search(r"[{}|<>]|\[\[|''|&\w+;|\(\)", text)] == []


def test_a_last_line_with_no_ending_belongs_to_its_sentence(tmp_path):
    table, _ = mine(tmp_path / "a.txt", "The cat sat on the\nmat all day.")
    assert texts(table) == ["The cat sat on the mat all day."]
