import re
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from amended.text.forms import locate
from amended.text.matcher import Matcher


def firsts(concepts, sentences, inflections=True, language="en"):
    matcher = Matcher(concepts, inflections, language)
    return matcher.firsts(matcher.likeliest(sentences, matcher.scan(sentences)))


def found(concepts, *sentences, inflections=True, language="en"):
    matches = firsts(concepts, sentences, inflections, language)
    rows = sorted(zip(matches.sentence, matches.start, matches.end, matches.concept, strict=True))
    return [(concepts[concept], sentences[at][start:end]) for at, start, end, concept in rows]


@pytest.mark.parametrize(
    ("concept", "sentence", "word"),
    [
        ("art", "The party showed ART, smartly.", "ART"),
        ("mouse", "Three blind mice.", "mice"),
        ("run", "She ran.", "ran"),
        ("leaf", "The leaves fell.", "leaves"),
        ("sky", "Grey skies.", "skies"),
        ("glorp", "Two glorps.", "glorps"),
        ("cat", "The cat’s hat.", "cat"),
        ("field mouse", "Two Field Mice.", "Field Mice"),
        ("run out", "It ran out.", "ran out"),
        ("mother-in-law", "Both mothers-in-law came.", "mothers-in-law"),
        ("ice cream", "An ice-cream van.", "ice-cream"),
        ("red_wine", "A red wine.", "red wine"),
        ("C++", "She writes c++, daily.", "c++"),
        ("C#", "In C#.", "C#"),
        (".NET", "Built on .NET.", ".NET"),
        ("U.S.", "The U.S. economy.", "U.S."),
        ("café", "A CAFÉ opened.", "CAFÉ"),
        ("cafe\u0301", "Two cafés.", "cafés"),
        ("cat", "İİİ 😀 ẞ cat", "cat"),
        ("istanbul", "In İstanbul.", "İstanbul"),
        ("οδός", "Η ΟΔΌΣ.", "ΟΔΌΣ"),
        ("carpet", "A car\xadpet.", "car\xadpet"),
        ("car\xadpet", "A carpet.", "carpet"),
        ("ofﬁce", "The oﬃces.", "oﬃces"),
        ("cat", "A ｃａｔ and more.", "ｃａｔ"),
        ("cat", "A 𝐜𝐚𝐭.", "𝐜𝐚𝐭"),
        ("CO2", "Less CO₂.", "CO₂"),
        ("Bose-Einstein", "A Bose–Einstein gas.", "Bose–Einstein"),
        ("x\u2011ray", "An X−ray.", "X−ray"),
        ("o'clock", "Two oʼclock.", "oʼclock"),
        ("harbour", "In the harbour.Ferry two left.", "harbour"),
        ("ferry", "In the (harbour).Ferry two left.", "Ferry"),
        ("insulin", "With insulin.12 Then.", "insulin"),
        ("insulin", "With insulin12,13 too.", "insulin"),
        ("insulin", "With insulin¹² too.", "insulin"),
        ("Kleenex", "A Kleenex™ box.", "Kleenex"),
        ("cat", "A __cat__ sat.", "cat"),
        ("cat", "The cat'll sit.", "cat"),
        ("St.Louis", "In ST.LOUIS.", "ST.LOUIS"),
        ("银行", "我今天去银行取了一些钱。", "银行"),
        ("DNA", "これはDNAです。", "DNA"),
        ("パン", "パンダはパンを食べる。", "パン"),
        ("ธนาคาร", "ฉันไปธนาคารวันนี้", "ธนาคาร"),
        ("attorney general", "Two attorneys general.", "attorneys general"),
        ("court-martial", "Two courts-martial.", "courts-martial"),
        ("passer-by", "Two passers-by.", "passers-by"),
        ("deputy chief of staff", "Deputy chiefs of staff.", "Deputy chiefs of staff"),
        ("PC", "Two PCs.", "PCs"),
        ("PhD", "Two PhDs.", "PhDs"),
        ("MP3", "Two MP3s.", "MP3s"),
        ("SMS", "Two SMSes.", "SMSes"),
        ("Ph.D.", "Two Ph.D.s came.", "Ph.D.s"),
        ("blue LED", "Two blue LEDs.", "blue LEDs"),
        ("DNA", "the dna of a cat", "dna"),
        ("US", "They told us of the US.", "US"),
    ],
)
def test_a_concept_is_found(concept, sentence, word):
    assert found([concept], sentence) == [(concept, word)]
    [(start, end)] = locate([concept], [sentence.replace("us of", "of")])
    assert sentence.replace("us of", "of")[start:end] == word


@pytest.mark.parametrize(
    ("concept", "sentence"),
    [
        ("art", "A party of artists, and art_deco."),
        ("C", "In C++, C++11 and C#."),
        ("net", "On .NET and example.net today."),
        (".NET", "In ASP.NET, or on the net."),
        ("caf", "A café."),
        ("don", "I don't."),
        ("s", "The cat's hat."),
        ("new", "The news."),
        ("doe", "She does."),
        ("prairie", "A PR firm."),
        ("ice cream", "Ice, cream and sugar."),
        ("net", "A framework (.NET)."),
        ("BRCA", "In BRCA1."),
        ("word", "In word2vec."),
        ("3", "It is 3.14 or 2.3."),
        ("dog food", "Give the dogs food."),
    ],
)
def test_a_concept_is_not_found_inside_something_else(concept, sentence):
    assert found([concept], sentence) == []
    assert locate([concept], [sentence]) == [None]


@pytest.mark.parametrize(
    ("language", "concept", "sentence", "words"),
    [
        ("en", "SMART", "A smart, Smart or SMART plan.", ["SMART"]),
        ("en", "MeSH", "A mesh of MeSH terms.", ["MeSH"]),
        ("en", "WHO report", "Those who report read the WHO Report.", ["WHO Report"]),
        ("en", "Bank", "A bank.", ["bank"]),
        ("nl", "ALS", "Als hij ALS heeft, als.", ["ALS"]),
        ("de", "TOR", "Das Tor und TOR.", ["TOR"]),
        ("eu", "ETA", "Hau eta ETA.", ["ETA"]),
        ("fr", "eau", "Il boit de l’eau.", ["eau"]),
        ("fr", "aujourd'hui", "Jusqu'aujourd’hui.", ["aujourd’hui"]),
        ("it", "acqua", "Il colore dell'acqua.", ["acqua"]),
        ("tr", "Ankara", "Ankara'da yaşıyor.", ["Ankara"]),
        ("fr", "œuvre", "Une oeuvre.", ["oeuvre"]),
        ("hi", "बैंक", "बैंकों में।", ["बैंकों"]),
        ("ar", "كتاب", "قرأت كِتـاب.", ["كِتـاب"]),
        ("en", "harbour", "The harbour.NATO left src/harbour/a.py.", ["harbour"]),
        ("uk", "яч", "Це м'яч.", []),
        ("ko", "은행", "은행원이 은행에서 일한다.", ["은행에서"]),
        ("fr", "pomme de terre", "Des pommes de terre.", ["pommes de terre"]),
        ("fr", "carte bancaire", "Des cartes bancaires.", ["cartes bancaires"]),
        ("de", "schwarzes Loch", "Von schwarzen Löchern.", ["schwarzen Löchern"]),
        ("en", "tree", "At https://a.org/tree/1, a.org/x/tree, /usr/tree/ or tree@a.org.", []),
        ("en", "table", 'A <table class="table"> or chair/table.', ["table"]),
    ],
)
def test_languages_capitals_and_addresses(language, concept, sentence, words):
    assert [word for _, word in found([concept], sentence, language=language)] == words


def test_capitals_mean_nothing_in_a_list_that_has_nothing_else():
    words = "cat dog cow pig hen fox owl bee ant bat elk eel emu ape rat ram yak doe cod ray jay"
    assert found(words.upper().split(), "A cat, two foxes.") == [("CAT", "cat"), ("FOX", "foxes")]


def test_the_longest_phrase_wins_and_gives_way_when_it_is_not_whole():
    concepts = ["new", "new york", "new york city", "york", "city hall", "hall"]
    assert found(concepts, "New York City Hall", "New York cityscape", "new Yorker") == [
        ("new york city", "New York City"),
        ("hall", "Hall"),
        ("new york", "New York"),
        ("new", "new"),
    ]


def test_no_phrase_runs_from_one_sentence_into_the_next():
    assert found(["ice cream"], "Fresh ice", "cream cakes") == []


def test_a_listed_word_is_not_another_concepts_inflection():
    assert found(["glass", "glasses"], "Her glasses.") == [("glasses", "glasses")]
    assert found(["aid", "AIDS"], "Hearing aids.", "AIDS.") == [("aid", "aids"), ("AIDS", "AIDS")]


def test_case_tells_apart_concepts_that_differ_only_by_it():
    assert found(["polish", "Polish"], "Polish shoe polish") == [
        ("Polish", "Polish"),
        ("polish", "polish"),
    ]


def test_inflections_can_be_turned_off_and_follow_the_language():
    assert found(["mouse"], "Mice and a mouse.", inflections=False) == [("mouse", "mouse")]
    assert found(["muis"], "Drie muizen.", language="nl") == [("muis", "muizen")]


FORMS = {
    "mouse": ["mouse", "mice"],
    "run": ["run", "ran", "running"],
    "art": ["art", "arts"],
    "ice cream": ["ice cream", "ice-creams"],
    "C++": ["C++"],
    ".NET": [".NET"],
    "café": ["café", "cafés"],
}
MENTIONED = st.sampled_from([(c, form) for c, forms in FORMS.items() for form in forms])
OTHERS = st.sampled_from(["party", "İİ", "ẞ", "ŉ", "😀", "ΟΔΟΣ", "e\u0301", "brunt", "𝐀", "C", "…"])
WORDS = st.tuples(
    MENTIONED | OTHERS.map(lambda word: (None, word)),
    st.sampled_from([str, str.upper, str.title]),
    st.sampled_from([" ", ", ", " (", ") ", "; ", " — ", '" ']),
)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.lists(st.lists(WORDS, max_size=8), min_size=1, max_size=4))
def test_spans_are_exactly_the_first_forms_that_were_put_in(sentences):
    texts, expected = [], set()
    for number, words in enumerate(sentences):
        text, first = "", {}
        for (concept, form), case, gap in words:
            first.setdefault(concept, (len(text), len(text + case(form))))
            text += case(form) + gap
        texts.append(text)
        expected |= {(number, list(FORMS).index(c), *span) for c, span in first.items() if c}
    assert set(zip(*firsts(list(FORMS), texts), strict=True)) == expected


ANYTHING = st.text("abAİıiΣςß é\u0301.+#'-_😀", max_size=30)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(ANYTHING.map(lambda text: text[:3].strip()).filter(bool), min_size=1), ANYTHING)
def test_a_span_always_selects_its_concept_as_a_whole_word(concepts, sentence):
    def letters(text):
        text = text.replace("İ", "i").lower().replace("ς", "σ")
        return re.sub(r"[-_ \u0301]", "", unicodedata.normalize("NFD", text)).replace("\u0307", "")

    matches = firsts(concepts, [sentence], inflections=False)
    for _, concept, start, end in zip(*matches, strict=True):
        assert letters(sentence[start:end]) == letters(concepts[concept])
        assert not any(
            sentence[at - 1 : at + 1].isalpha() for at in (start, end) if 0 < at < len(sentence)
        )
