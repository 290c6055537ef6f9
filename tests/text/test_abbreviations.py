"""A document's own abbreviations."""

from collections import Counter

import pytest

from amended.mining.miner import Miner
from amended.mining.settings import MiningSettings
from amended.senses.glossary import Glossary
from amended.text.definitions import defined_in
from amended.text.documents import Document
from amended.text.occurrences import Finder


@pytest.mark.parametrize(
    ("sentence", "short", "long"),
    [
        ("We fit a heat recovery unit (HRU) there.", "HRU", "heat recovery unit"),
        ("All heat recovery units [HRUs] hum.", "HRUs", "heat recovery units"),
        ("A heat recovery unit (HRU; see below).", "HRU", "heat recovery unit"),
        ("A heat recovery unit (hereafter “HRU”).", "HRU", "heat recovery unit"),
        ("A heat recovery unit, or HRU, hums.", "HRU", "heat recovery unit"),
        ("The HRU (heat recovery unit) hums.", "HRU", "heat recovery unit"),
        ("One box (heat recovery unit, HRU) hums.", "HRU", "heat recovery unit"),
        ("HRU stands for heat recovery unit here.", "HRU", "heat recovery unit"),
        ("HRU: heat recovery unit", "HRU", "heat recovery unit"),
        ("It hums (as a heat recovery unit (HRU) does).", "HRU", "heat recovery unit"),
        ("A high rate of return (RoR).", "RoR", "rate of return"),
        ("They ran an electrocardiogram (ECG).", "ECG", "electrocardiogram"),
        ("Give 5-fluorouracil (FU).", "FU", "5-fluorouracil"),
        ("In Coordinated Universal Time (UTC).", "UTC", "Coordinated Universal Time"),
        ("Selon l'Agence de l'énergie (AE).", "AE", "Agence de l'énergie"),
    ],
)
def test_a_definition_is_read(sentence, short, long):
    [definition] = defined_in(sentence, "en")
    assert definition == (short, long, sentence.index(long) + len(long))


@pytest.mark.parametrize(
    "sentence",
    [
        "The pump came from a maker in Ohio (USA).",
        "The mean age was high (mean).",
        "Pressure rose (P < 0.05) in 1990 (12).",
        "Call first(f) or make_new(MN, 2) now.",
        "Note: nothing else matters.",
        "It is in the list (ii).",
    ],
)
def test_other_brackets_define_nothing(sentence):
    assert defined_in(sentence, "en") == []


def test_an_abbreviation_stands_for_its_term_in_its_own_document_only():
    texts = [
        "HRU Basics\n\nA heat recovery unit (HRU) helps. Two HRUs, no HRUX, hru or a.org/x/HRU.",
        "The HRU hums.",
        "A big heat recovery unit housing (HRUH) and an HRUH.",
    ]
    found = Finder(["heat recovery unit"]).find_all(texts)
    assert [[(d.text[o.start : o.end], o.long_form) for o in each] for d, each in found] == [
        [
            ("HRU", "heat recovery unit"),
            ("heat recovery unit", ""),
            ("HRU", "heat recovery unit"),
            ("HRUs", "heat recovery unit"),
        ],
        [],
        [("heat recovery unit", "")],
    ]


def test_the_latest_definition_holds_and_a_longer_term_wins():
    finder = Finder(["heat pump", "horse power", "HP sauce"])
    text = "A heat pump (HP). The HP. Its horse power (HP). The HP. No HP sauce."
    text += " A high price (HP). The HP."
    assert [each.concepts[0] for each in finder.find(text)] == [
        *["heat pump"] * 3,
        *["horse power"] * 3,
        "HP sauce",
    ]


GLOSSARY = Glossary(
    [
        {"concept": "PV", "sense_id": "solar", "definition": "Photovoltaic"},
        {"concept": "PV", "sense_id": "money", "definition": "Present value, of a later payment."},
        {"concept": "pressure valve", "sense_id": "valve", "definition": "It lets steam out."},
        {"concept": "ERV", "sense_id": "erv", "definition": "A box that warms the incoming air."},
        {"concept": "Seasonal Performance (SP)", "sense_id": "sp", "definition": "A year's yield."},
        {"concept": "HPU", "sense_id": "hpu", "definition": "Another name for heat pump."},
        {"concept": "ASHP", "sense_id": "ashp", "definition": "A kind of heat pump."},
        {"concept": "air pump", "sense_id": "air", "definition": "See heat pump."},
        {"concept": "heat pump", "sense_id": "pump", "definition": "It heats.", "aliases": "HP"},
    ]
)


@pytest.mark.parametrize(
    ("definition", "senses"),
    [
        ("It is PV", ["solar", "money"]),
        ("The present values (PV)", ["money"]),
        ("A photo-voltaic (PV)", ["solar"]),
        ("A pressure valve (PV)", ["valve"]),
        ("A page view (PV)", None),
        ("An energy recovery ventilator (ERV)", ["erv"]),
        ("The Seasonal Performance (SP)", ["sp"]),
        ("A set point (SP)", None),
        ("A heating pump (HP)", ["pump"]),
        ("Its horse power (HP)", None),
        ("A heat pump (HPU)", ["pump"]),
        ("A hydraulic power unit (HPU)", None),
    ],
)
def test_a_definition_overrides_or_narrows_the_glossary(definition, senses):
    short = definition.split()[-1].strip("()")
    last = GLOSSARY.finder.find(f"{definition} is here. We like the {short}.")[-1]
    assert last.mention.text == f"We like the {short}."
    assert last.is_overridden == (senses is None)
    assert senses is None or [each.sense_id for each in GLOSSARY.choices(last)] == senses


def test_an_entry_that_only_refers_to_another_is_read_with_its_definition():
    assert [s.concept for s in GLOSSARY.senses if "It heats." in s.described_by] == ["HPU"]
    assert GLOSSARY.senses_of("HPU")[0].definition == "Another name for heat pump."


@pytest.mark.parametrize("as_tagged", [False, True])
def test_mining_follows_the_same_rules(as_tagged):
    documents = [
        Document(f"{'So ' * 40}long is a heat pump (HPU). The HPU hums at night."),
        Document("It has much horse power (HP). The HP is high."),
        Document("Our HP is new. Run HP --help now.", code=((19, 28),)),
    ]
    miner = Miner(["heat pump"], MiningSettings(), {"heat pump": ["HP"]}, as_tagged)
    texts = miner.mine_documents(documents, Counter())["text"].to_pylist()
    assert {text for text in texts if not text.startswith("So")} == {
        "The HPU hums at night.",
        "Our HP is new.",
    }
