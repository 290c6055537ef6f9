"""A term is found however it is spelt, spaced and listed."""

import pickle

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from amended.text.entries import headword
from amended.text.occurrences import Finder


def found(concepts, text, language="en"):
    return [(o.concepts, text[o.start : o.end]) for o in Finder(concepts, language).find(text)]


@pytest.mark.parametrize(
    "spellings",
    [
        "vapour|vapor",
        "behavioural therapy|behavioral therapy",
        "ionisation|ionization",
        "catalyse|catalyze",
        "leukaemia|leukemia",
        "oesophagus|esophagus",
        "haemorrhoea|hemorrhea",
        "data centre|data center|datacenter|datacentre",
        "manoeuvre|maneuver",
        "signalling|signaling",
        "enrolment|enrollment",
        "licence|license",
        "analogue|analog",
        "programme|program",
        "sulphate|sulfate",
        "grey matter|gray matter",
        "aerofoil|airfoil",
        "β-blocker|beta blocker|beta-blocker|betablocker",
        "TNFα|TNF-α|TNF alpha|TNF-alpha|TNFalpha",
        "NF-κB|NF-kappaB|NF-kappa B",
        "λ calculus|lambda calculus|Λ calculus",
        "wave length|wavelength|wave-length",
        "wave length meter|wavelength meter",
        "load balancer class|LoadBalancerClass|load-balancer class",
        "e-mail|email",
        "non-linear model|nonlinear model",
        "IL-6|IL6|IL 6",
        "type 2 error|type II error",
        "Boyle's law|Boyle law|Boyle’s law",
    ],
)
def test_each_spelling_finds_every_other(spellings):
    spellings = spellings.split("|")
    text = " ".join(f"See the {each} here." for each in spellings)
    for term in spellings:
        assert found([term], text) == [((term,), each) for each in spellings]


@pytest.mark.parametrize(
    ("term", "written"),
    [
        ("vapor", "vapours"),
        ("randomize", "randomised"),
        ("NetworkPolicy", "network policies"),
        ("network policy", "NetworkPolicies"),
        ("circuit breakers", "circuit breaker"),
        ("Antibodies", "antibody"),
        ("CARPAL TUNNEL SYNDROME", "carpal tunnel syndrome"),
        ("heat pump", "heat” pump"),
        ("K RADIATION", "K radiation"),
        ("fault tolerance", "fault-tolerant"),
        ("backward compatibility", "backward compatible"),
        ("Vacuum", "vacuumed"),
        ("direct current motor", "direct current (DC) motor"),
    ],
)
def test_variants_are_inflected_too(term, written):
    assert found([term], f"We saw {written} there.") == [((term,), written)]


@pytest.mark.parametrize(
    ("terms", "text"),
    [
        (
            "for tor pet she prize timber filed being",
            "four tour poet shoe prise timbre filled Boeing",
        ),
        ("analysis liver demon", "analyzes livre daemon"),
        (
            "notable therapist carpet income outline",
            "not able, the rapist, car pet, in come, out line",
        ),
        ("T-rail A-T set_up", "trail at setup"),
        ("4to5 IN2 IV 4x", "4 to 5 in 2, 4 x"),
        ("HPA CAS KB", "hPa cases kb"),
        ("glasses arms physics tolerance", "glass arm physic tolerant"),
        ("LinkedIn ORDER-BY", "linked in, order by"),
        ("pod", "PodTemplate"),
    ],
)
def test_another_word_is_no_variant(terms, text):
    assert found(terms.split(), text) == []


def test_an_alias_of_one_digit_or_of_a_one_letter_word_is_not_looked_for():
    assert found({"iodine": ["I", "1"], "kelvin": ["K"]}, "I saw 1 K, k.") == [(("kelvin",), "K")]


def test_a_listed_spelling_beats_a_variant():
    terms = ["meter", "metre", "green", "house", "greenhouse"]
    assert [concepts for concepts, _ in found(terms, "A metre, a meter, a green house.")] == [
        ("metre",),
        ("meter",),
        ("green",),
        ("house",),
    ]


@pytest.mark.parametrize(
    ("language", "terms", "text", "expected"),
    [
        ("tr", ["ışık", "iş"], "Işık, IŞIK ve İş.", ["Işık", "IŞIK", "İş"]),
        ("tr", ["ilik"], "ILIK su. İLİK.", ["İLİK"]),
        ("tr", ["linux"], "LINUX var.", ["LINUX"]),
        ("el", ["οδός"], "Η ΟΔΟΣ.", ["ΟΔΟΣ"]),
        ("fr", ["état", "côte"], "L'Etat, ETAT, la Cote, la cote.", ["Etat", "ETAT"]),
        ("de", ["Weg", "Bär"], "Der Weg ist weg, die BAR auch.", ["Weg"]),
        ("de", ["Datenbankserver"], "Ein Datenbank-Server.", ["Datenbank-Server"]),
        ("nl", ["IJzer"], "Van ijzer.", ["ijzer"]),
    ],
)
def test_capitals_follow_the_language(language, terms, text, expected):
    occurrences = Finder(terms, language, inflections=False).find(text)
    assert [text[each.start : each.end] for each in occurrences] == expected


def test_capitals_tell_two_terms_apart_wherever_they_stand():
    text = "TAIL is the tail. Tail first. A TAIL IN A HEADING"
    assert [concepts for concepts, _ in found(["tail", "TAIL"], text)] == [
        ("TAIL",),
        ("tail",),
        ("tail",),
        ("TAIL", "tail"),
    ]


@pytest.mark.parametrize(
    ("entry", "plain", "written"),
    [
        ("Net Present Value (NPV)", "Net Present Value", "net present values|NPV"),
        ("NPV (net present value)", "NPV", "net present value|NPVs"),
        ("Net Present Value [NPV]", "Net Present Value", "NPV|Net Present Value [NPV]"),
        ("NPV, net present value", "NPV", "NPV|net present value"),
        ("direct current (DC) motor", "direct current motor", "DC motor|direct current motors"),
        ("crane (machine)", "crane", "cranes"),
        ("boot (UK)", "boot", "boot"),
        ("(to) moor", "moor", "moored"),
        ("inch (in)", "inch", "inches"),
        ("volt (V)", "volt", "volt"),
        ("lift (also elevator)", "lift", "lift|elevators"),
        ("lift / elevator", "lift", "lift|elevator"),
        ("acid, amino", "amino acid", "amino acids"),
        ("Pump, Heat, Geothermal", "Geothermal Heat Pump", "geothermal heat pump"),
        ("Error, Type 2", "Error Type 2", "type 2 error|error type 2"),
        ("gasket(s)", "gasket", "gasket|gaskets"),
        ("health, safety and welfare", "health, safety and welfare", "health, safety and welfare"),
        ("O(n)", "O(n)", "O(n)"),
        ("401(k)", "401(k)", "401(k)"),
    ],
)
def test_an_entry_is_found_as_people_write_it(entry, plain, written):
    text = " ".join(f"A machine in the UK has {each}, V, O and 401." for each in written.split("|"))
    assert found([entry], text) == [((entry,), each) for each in written.split("|")]
    assert headword(entry) == plain


def test_entries_that_share_a_word_are_all_offered():
    entries = ("crane (bird)", "crane (machine)")
    assert found(entries, "A crane.") == [(entries, "crane")]


TERMS = {
    "color space": ["colour spaces", "ColorSpace", "colour-space", "colourspace"],
    "bytecode cache": ["byte code cache", "byte-code\ncaches", "BytecodeCache"],
    "α helix": ["alpha-helix", "Α helices", "α-helix"],
    "SHA-3": ["SHA3", "SHA 3"],
    None: ["byte", "colour", "(XY)", "Ann's", "II", "2", "β", "(", "'"],
}
FINDER = Finder(filter(None, TERMS))


@settings(derandomize=True, deadline=None, max_examples=100)
@given(st.lists(st.sampled_from([(term, each) for term in TERMS for each in TERMS[term]])))
def test_variants_are_found_in_any_company(words):
    text = "So " + ", ".join(written for _, written in words) + " go."
    assert [(o.concepts[0], text[o.start : o.end]) for o in FINDER.find(text)] == [
        each for each in words if each[0]
    ]


def test_a_finder_that_was_used_can_be_sent_to_a_worker():
    assert FINDER.find("A colour space.") == pickle.loads(pickle.dumps(FINDER)).find(
        "A colour space."
    )
