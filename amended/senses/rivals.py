"""The evidence of a word's ordinary senses, which a reader knows and a glossary leaves out."""

import re

import numpy as np
from scipy.special import softmax

from amended.senses import dictionary
from amended.senses.evidence import Choices
from amended.senses.vectors import SenseVectors
from amended.senses.wording import is_content, lemma

LONGEST_CODE = 5
"""A word that the dictionary lacks is a term of art, unless it is as short as this."""


def spelling(senses: Choices, written: str, language: str) -> str:
    """The term or alias that a word in a text is a form of, as a dictionary would list it."""
    names = [name for sense in senses for name in (sense.headword, *sense.aliases)]
    plain, base = written.lower(), lemma(written, language)
    fitting = [name for form in (plain, base) for name in names if name.lower() == form]
    fitting += [name for name in names if plain[:-2] and name.lower().startswith(plain[:-2])]
    return next(iter(fitting), base)


def has_dictionary(senses: Choices, language: str) -> bool:
    """With a sense that has no definition, there is no telling which ordinary sense it is."""
    return language == dictionary.LANGUAGE and all(sense.definition for sense in senses)


def rivals_of(senses: Choices, word: str, language: str) -> Choices:
    """The dictionary's senses of the word. A glossary that copies one has no need of it again."""
    # HEAD is found only in capitals, which the ordinary word seldom has.
    if not has_dictionary(senses, language) or (word.isupper() and len(word) > 1):
        return ()
    listed = {sense.definition for sense in senses}
    others = dictionary.senses_of(word) or dictionary.senses_of(lemma(word, language))
    return tuple(sense for sense in others if sense.definition not in listed)


def is_exhaustive(senses: Choices, word: str) -> bool:
    """Whether a glossary has copied all the dictionary's senses, of the parts of speech at hand."""
    listed, parts = {s.definition for s in senses}, {s.pos for s in senses}
    ordinary = dictionary.senses_of(senses[0].headword) or dictionary.senses_of(word)
    asked = [sense.definition for sense in ordinary if sense.pos in parts or None in parts]
    return bool(asked) and listed.issuperset(asked)


def is_unmistakable(senses: Choices, written: str, language: str) -> bool:
    """Whether a term can mean nothing but its one sense, so that no model need read it.

    Two everyday words can meet by chance, as in "cold start", and an idiom is in the dictionary.
    """
    words = written.split()
    if len(senses) > 1 or len(words) < 2 or language != dictionary.LANGUAGE:
        return False
    content = [word for word in re.findall(r"\w+", written) if is_content(word, language)]
    is_coined = any(
        len(w) > LONGEST_CODE and w.islower() and not dictionary.has(w) for w in content
    )
    return (len(content) > 2 or is_coined) and not dictionary.has(" ".join(words))


def rival_figures(
    vectors: np.ndarray, senses: Choices, rivals: Choices, known: SenseVectors
) -> dict[str, np.ndarray | float]:
    """What a word's ordinary senses say of the vectors of its mentions."""
    scale, definitions, others = known.space.calibration, *map(known.definitions, (senses, rivals))
    to_senses, to_rivals = vectors @ definitions.T, vectors @ others.T
    alike = others @ definitions.T
    counts = np.array([rival.count for rival in rivals], float)
    usual = (counts + 1) / (counts + 1).sum()
    meant = softmax(to_rivals / scale.temperature + np.log(usual) / 2, axis=1)
    figures: dict[str, np.ndarray | float] = {
        "ordinary": 1,
        "ordinary_definition": to_senses,
        # How like the definition is the ordinary sense that this mention has, and the usual one.
        "like_meant_sense": meant @ alike,
        "like_usual_sense": usual @ alike,
    }
    if (is_other := alike.max(axis=1) < scale.same_meaning).any():
        lead = to_senses - to_rivals[:, is_other].max(axis=1, keepdims=True)
        figures |= {"rivalled": 1, "lead": lead, "rivals": np.log(is_other.sum())}
    return figures
