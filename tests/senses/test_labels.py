"""Which rows of a table are learnt from, and which mentions a label belongs to."""

import csv
import json
import random

import pytest

from amended import InputError, Mention
from amended.senses.corrections import Corrections
from amended.senses.glossary import Glossary
from amended.senses.labels import Label, corrections, read_labels

DEFINITIONS = {"money": "a lender", "river": "an edge", "tilt": "to lean"}
GLOSSARY = Glossary(
    [{"concept": "bank", "sense_id": s, "definition": d} for s, d in DEFINITIONS.items()]
)
GUESSES = [("money", 0.9999), ("money", 0.5387), ("river", 0.9961), ("", 0.6578), ("money", 0.7)]


def tags(is_version_1=False):
    return [
        {
            **{"file": "a.txt", "document": "a.txt", "line": number + 1, "document_start": number},
            **{"concept": "bank", "text": f"A bank {number}.", "start": 2, "end": 6},
            **{"sense_id": sense, "definition": DEFINITIONS.get(sense, ""), "probability": chance},
            "runner_up": "tilt",
            **({} if is_version_1 else {"guess": sense, "checked": ""}),
        }
        for number, (sense, chance) in enumerate(GUESSES)
    ]


@pytest.fixture
def learnt(tmp_path):
    """The labels of some files of rows, by the number in their text."""

    def read(*files, without=(), glossary=GLOSSARY):
        for number, rows in enumerate(files):
            with (tmp_path / f"{number}.csv").open("w", newline="") as file:
                names = [name for name in rows[0] if name not in without]
                writer = csv.DictWriter(file, names, extrasaction="ignore")
                writer.writeheader()
                writer.writerows(rows)
        labels = corrections(read_labels(tmp_path, glossary))
        return {int(each.mention.text[7]): each.sense and each.sense.sense_id for each in labels}

    return read


@pytest.mark.parametrize("is_version_1", [False, True])
@pytest.mark.parametrize("spell", ["{}", "{:.3f}", "{:.2f}", "{:.0f}", "{:.0%}", "%{:.2%}", ""])
def test_no_spelling_of_the_probability_makes_a_guess_a_label(learnt, is_version_1, spell):
    rows = [row | {"probability": spell.format(row["probability"])} for row in tags(is_version_1)]
    assert learnt(rows) == {}
    rows[1]["sense_id"], rows[2]["sense_id"] = "river", ""
    assert learnt(rows) == {1: "river", 2: None}


def test_exactly_the_changed_and_the_checked_rows_are_labels(learnt):
    chance = random.Random(0)
    for _ in range(25):
        rows, expected = tags(), {}
        for number, row in enumerate(rows):
            row["sense_id"] = chance.choice([row["guess"]] * 4 + [*DEFINITIONS, ""])
            row["definition"] = chance.choice([row["definition"], *DEFINITIONS.values(), ""])
            row["checked"] = chance.choice(["", " ", "FALSE", "no", "0", "x", "✓", "TRUE", "1"])
            if row["sense_id"] != row["guess"] or row["checked"] in ("x", "✓", "TRUE", "1"):
                expected[number] = row["sense_id"] or None
        lost = chance.sample(["definition", "probability", "runner_up", "file", "line"], 3)
        assert learnt(chance.sample(rows, len(rows)), without=lost) == expected


@pytest.mark.parametrize(
    ("without", "named"),
    [
        (["guess"], "'guess'"),
        (["checked"], "'checked'"),
        (["guess", "checked", "definition"], "'guess' or 'definition'"),
        (["guess", "checked", "definition", "probability", "runner_up"], "'guess'"),
    ],
)
def test_a_file_that_cannot_tell_labels_from_guesses_is_refused(learnt, without, named):
    rows = tags()
    rows[0] |= {"checked": "yes", "probability": 1}
    with pytest.raises(InputError, match=f"0.csv holds tags but has no {named} column"):
        learnt(rows, without=without)


def test_files_of_both_versions_and_plain_ones_can_be_joined(learnt):
    new, old = tags(), tags(is_version_1=True)
    new[0]["checked"], old[1]["probability"], old[3]["sense_id"] = "x", 1, "tilt"
    plain = [{"concept": "bank", "sense_id": "", "text": "A bank 9."}]
    assert learnt(new, old, plain) == {0: "money", 1: "money", 3: "tilt", 9: None}


def test_of_two_copies_of_a_sentence_the_stronger_word_holds(learnt):
    row = tags()[0]
    confirmed, changed = row | {"checked": "yes"}, row | {"sense_id": "river"}
    assert learnt([row, confirmed]) == {0: "money"}
    assert learnt([changed, confirmed, row]) == {0: "river"}
    by_model = {"concept": "bank", "sense_id": "tilt", "text": row["text"], "labelled_by": "llm"}
    assert learnt([row], [by_model]) == {0: "tilt"}
    assert learnt([confirmed], [by_model]) == {0: "money"}


def test_a_guess_whose_sense_is_gone_is_no_error(learnt):
    rows = tags()
    rows[2]["checked"] = "x"
    glossary = Glossary([{"concept": "bank", "sense_id": "river", "definition": "an edge"}])
    assert learnt(rows, glossary=glossary) == {2: "river"}


def test_version_1_in_json_has_no_id_for_a_missing_definition(tmp_path):
    glossary = Glossary([{"concept": "bank", "sense_id": "money", "example": "A rich bank."}])
    row = tags(is_version_1=True)[0] | {"definition": None, "runner_up": None}
    (tmp_path / "tags.jsonl").write_text(json.dumps(row))
    assert corrections(read_labels(tmp_path / "tags.jsonl", glossary)) == []


def matches(labelled, found):
    label, mention = (Mention(t, t.rindex("bank"), t.rindex("bank") + 4) for t in (labelled, found))
    known = Corrections(GLOSSARY).plus([Label("bank", label, None)])
    assert (known.of(mention) is None) == bool(known.missing_from([mention]))
    return known.of(mention) is not None


@pytest.mark.parametrize(
    ("labelled", "found"),
    [
        ("See [the map](https://a.org/m_(1)?q=2) of the bank.", "See the map of the bank."),
        ("The [bank](x.md 'A title') fell[^1] in ![a photo](p.png) May.", "The bank fell in May."),
        ("The [old bank][ref] fell.", "The old bank fell."),
        ('A <a href="x">river</a> bank&nbsp;fell {#fall}', "A river bank fell"),
        ("Ask :func:`rows <a.b>` for the :term:`bank` now.", "Ask rows for the bank now."),
        ("Run `git log` at https://a.org/x for the bank.", "Run git log at … for the bank."),
        ("Run `git log` for the bank.", "Run … for the bank."),
        ("Run … for the bank, then ….", "Run git log --all for the bank, then exit()."),
        ("… opens a bank.", "os.open(path, flags) opens a bank."),
        ("Lee went to the bank.", "We hear that Dr. Lee went to the bank."),
        ("The bank hired Dr.", "The bank hired Dr. Lee in May."),
        ("Beim 12. Versuch fiel die bank.", "Versuch fiel die bank."),
        ("| Rates | The bank sets them |", "The bank sets them"),
        ("1 00:00:01,000 --> 00:00:02,000 The bank fell.", "The bank fell."),
        ("The bank raised its rates again after", "The bank raised its rates again after May."),
        ("The bank fell in May.", "The bank fell[3] in May."),
    ],
)
def test_a_label_is_found_however_its_sentence_was_read(labelled, found):
    assert matches(labelled, found)


@pytest.mark.parametrize(
    ("labelled", "found"),
    [
        ("The bank lent money.", "The bank lent money to ducks."),
        ("We sat on the bank.", "We never sat on the bank."),
        ("Ann and Lee sat all day on the bank.", "Lee sat all day on the bank."),
        ("The bank", "The bank lent money."),
        ("A bank fell by the long road, number 1.", "A bank fell by the long road, number 12."),
        ("The bank (of the river) fell.", "The bank fell."),
        ("Well… the bank.", "Well, we sat on the bank."),
        ("The … bank.", "The ducks all sat by a muddy bank."),
        ("Run `ls` for the bank.", "Run cat for the bank."),
        ("Returns {Coin|bank}", "Returns {Note|bank|Coin}"),
        ("It gives `bank(coins)`.", "It gives `bank(notes)`."),
    ],
)
def test_a_label_is_not_given_to_another_sentence(labelled, found):
    assert not matches(labelled, found)
