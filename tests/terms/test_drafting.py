from types import SimpleNamespace

import numpy as np

from amended.senses.vectors import SenseVectors
from amended.terms import counting, drafting, ranking
from amended.terms.ranking import Term
from amended.terms.survey import Survey
from amended.text.documents import Document
from amended.text.occurrences import Finder

ORDINARY = ["table", "door", "road", "letter", "garden", "kitchen", "river", "window", "morning"]


def test_an_everyday_word_in_a_sense_of_its_own_joins_the_list():
    def vectors(texts):
        return np.array([[0, 1] if "rows" in text else [1, 0] for text in texts], np.float32)

    space = SimpleNamespace(
        dimension=2,
        encode_mentions=lambda mentions: vectors(each.text for each in mentions),
        encode_definitions=lambda texts, *_: vectors([""] * len(texts)),
    )
    text = " ".join([*(f"We saw the {word}." for word in ORDINARY), "A vacuum frees dead rows."])
    words, survey = [*ORDINARY, "vacuum"], Survey()
    survey.read(Document(text), Finder(words).find(text), "en")
    terms = [Term(word, is_likely=False, is_everyday=True) for word in words]
    table = drafting.draft(terms, survey, lambda: SenseVectors(space), None)
    assert table["concept"].to_pylist() == ["vacuum"]
    assert table["definition"].to_pylist() == [None]  # The dictionary's are of other senses.


def test_a_footer_counts_once_and_addresses_not_at_all():
    lines = [f"Acme widget handbook, page {number}." for number in range(50)]
    lines += ["The widget is sold at https://example.org/sprocket/list today."]
    counts = counting.totals(counting.tally([Document("\n\n".join(lines))], "en"))
    assert (counts["handbook"], counts["widget"], counts["sprocket"]) == (1, 2, 0)


def test_a_clause_that_mentions_an_abbreviation_is_not_its_long_form():
    text = "Use either the lmtp transport (LMTP) or a pipe. LMTP is quick. We like LMTP a lot."
    terms = ranking.rank(counting.tally([Document(text)], "en"), "en")
    assert [term.aliases for term in terms if term.concept.upper() == "LMTP"] == [[]]


def test_a_french_term_may_hold_a_preposition_and_an_elision():
    text = "Le vent tourne la pale d’éolienne. Les pales d’éolienne sont longues et légères."
    terms = ranking.rank(counting.tally([Document(text)], "fr"), "fr")
    assert ["pales d’éolienne"] in [t.aliases for t in terms if t.concept == "pale d’éolienne"]
