import random
from collections import Counter

import pytest

from amended import Mention
from amended.fitting.tagger import cards
from amended.fitting.tagger.disguises import disguised_cards
from amended.senses.glossary import Glossary, Sense


@pytest.mark.parametrize("seed", range(10))
def test_every_mention_is_dealt_once_and_still_marks_its_word(seed):
    generator = random.Random(seed)
    senses = [Sense("bank", str(n), f"meaning {n}", "noun") for n in range(generator.randint(2, 9))]

    def mention(sense):
        before, after = (generator.choice(["so ", "河"]) * generator.randrange(150) for _ in "ab")
        word = f"bank{sense.sense_id}"
        return Mention(before + word + after, len(before), len(before + word))

    uses = {s: [mention(s) for _ in range(generator.randint(1, 12))] for s in senses[:-1]}
    table = cards.table_of(list(cards.deal(uses, senses, generator)), generator)
    words = Counter()
    for card in table.to_pylist():
        offered = {each["sense"]: each["text"] for each in card["entries"]}
        for each in card["mentions"]:
            word = each["text"][each["start"] : each["end"]]
            words[word] += 1
            is_right = {n for n, text in offered.items() if text == f"bank: meaning {word[4:]}"}
            assert is_right == {each["sense"]} & offered.keys()
            assert len(each["text"]) <= len(word) + 2 * cards.REACH
    assert words == {f"bank{sense.sense_id}": len(own) for sense, own in uses.items()}


def test_terms_of_one_sense_are_disguised_as_an_acronym_their_head_and_an_everyday_word():
    definitions = {"fuel cell": "a battery", "solar cell": "a panel", "free city": "a town"}
    glossary = Glossary(definitions | {"stock": ["soup", "shares", "cattle"], "mammal": ["a", "b"]})
    text = "Each fuel cell hums. A solar cell shines. No free city pays. The mammal eats."
    made = disguised_cards(glossary, [text], random.Random(0))

    uses = {(m.text, m.text[m.start : m.end], s.definition) for c in made for m, s in c.uses}
    assert {
        ("Each fuel cell hums.", "cell", "a battery"),
        ("A solar cell shines.", "cell", "a panel"),
        ("No stock pays.", "stock", "a town"),
    } < uses
    assert {each[0] for each in uses if each[1] == "FC"} == {"Each FC hums.", "No FC pays."}
    assert not any("eats" in each[0] for each in uses), "which of its senses is not known"
