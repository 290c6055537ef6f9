"""The page's modules on random input, each checked by Python's own readers and indices."""

import random

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from amended import Tagger
from amended.senses.labels import read_labels
from tests.serving.page.driving import visit
from tests.serving.page.runs import Model

pytestmark = pytest.mark.slow

CUT = """async ([text, size]) => {
    const { inParts, spanOf, around } = await import("./page/text.js");
    const parts = inParts(text, size);
    const span = spanOf(text, parts[0].length, text.length);
    return { parts, start: span.start, pieces: around(span) };
}"""
EDIT = """async (moves) => {
    const [senses, labels, work, { lookUp, allWords }, { asRequest }, { FILES }, { post }] =
        await Promise.all(["senses", "labels", "work", "glossary", "edits", "csv", "api"]
            .map((name) => import(`./page/${name}.js`)));
    const { mentions } = await post("v1/mentions", { name: "cell" });
    for (const [move, one, other, text] of moves) {
        const word = await lookUp("cell");
        const [sense, into] = [one, other].map((at) => word.senses[at % word.senses.length]);
        const { start, end, text: sentence } = mentions[other % mentions.length];
        const line = { concept: "cell", senses: [], mention: { text: sentence, start, end } };
        const choice = { concept: "cell", sense_id: one % 4 ? sense?.sense_id ?? null : null };
        if (move === "label") await labels.label(line, choice);
        else if (move in work) work[move]();
        else try {
            if (move === "add") senses.add(word, text);
            else if (move !== "merge") sense && senses[move](word, sense, text);
            else if (sense !== into) senses.merge(word, sense, into);
        } catch (error) {
            if (error.name !== "Error") throw error;  // Any other is a fault, and not a refusal.
        }
    }
    const word = await lookUp("cell");
    await post("v1/mentions", { name: "cell", ...asRequest([word]) });
    const all = await allWords();
    const files = Object.entries(FILES).map(([name, write]) => [name, write(all)]);
    const nameOf = (key) => word.senses.find((sense) => sense.key === key)?.sense_id ?? null;
    return {
        files,
        senses: word.senses.map((sense) => [sense.sense_id, sense.definition ?? null]),
        labels: word.senses.length ? [...word.own.values()].map(({ key }) => nameOf(key)) : [],
    };
}"""
MOVES = ["add", "rename", "define", "setAliases", "merge", "reject", "undo", "redo"] + ["label"] * 3
TEXTS = [
    "",
    "-a",
    "=b, c",
    '"d"',
    "e\tf",
    " e f",
    "007",
    "NA",
    "null",
    "عين 🦦",
    "g | @h",
    "e\u0301",
]


def test_a_text_is_cut_between_code_points_and_loses_none(page, tagged):
    visit(page, tagged, "work")

    @settings(
        max_examples=60, derandomize=True, deadline=None, suppress_health_check=[*HealthCheck]
    )
    @given(st.text("aB. \n🦦苹。", max_size=40), st.integers(2, 12))
    def check(text, size):
        cut = page.evaluate(CUT, [text, size])
        first = cut["parts"][0]
        assert "".join(cut["parts"]) == text
        assert all(len(part.encode("utf-16-le")) <= 2 * size for part in cut["parts"])
        assert (cut["start"], cut["pieces"]) == (len(first), [first, text[len(first) :], ""])

    check()
    titled = "It rained today. Then Dr. Lee came to the bank."
    assert page.evaluate(CUT, [titled, 32])["parts"] == [titled[:17], titled[17:]]


def test_after_any_edits_the_tagger_reads_what_the_page_shows(page, compared, tmp_path):
    visit(page, compared, "work")
    chance, labelled = random.Random(0), 0
    for _ in range(25):
        moves = [
            [chance.choice(MOVES), chance.randrange(12), chance.randrange(12), chance.choice(TEXTS)]
            for _ in range(10)
        ]
        shown = page.evaluate(EDIT, moves)
        for name, content in shown["files"]:
            (tmp_path / name).write_text(content or "", newline="")
        glossary = Tagger(tmp_path / "glossary.csv", Model("")).glossary
        assert [[s.sense_id, s.definition] for s in glossary.senses_of("cell")] == shown["senses"]
        labels = read_labels(tmp_path / "examples.csv" if shown["labels"] else [], glossary)
        assert [label.sense and label.sense.sense_id for label in labels] == shown["labels"]
        labelled += any(shown["labels"])
    assert labelled > 10
