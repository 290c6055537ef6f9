"""Phrases from identifiers, for concepts that have no label."""

import logging
import re
from collections.abc import Iterable
from urllib.parse import unquote

logger = logging.getLogger(__name__)

# A code with a serial number, such as "c_108", "GO_0008150" or "Q42", or a hash or a UUID.
_OPAQUE = re.compile(
    r"[A-Za-z]{0,2}[_.-]?\d[\d_.-]*|.*\d{5}.*|(?=.*\d).*[0-9a-fA-F]{8}.*|\w+_\d{3,}"
)


def local_name(identifier: str) -> str:
    """What follows the last `#`, `/` or `:` of an IRI, which may be in angle brackets."""
    return unquote(re.split("[#/:]", str(identifier).strip("<>").rstrip("/#"))[-1])


def phrase(identifier: str) -> str:
    """The words of an IRI's last part: `…#USRedWine` and `…/US_Red_wine` give `US red wine`."""
    name = local_name(identifier)
    spaced = "".join(
        f" {letter}" if _starts_word(name, position) else letter
        for position, letter in enumerate(name)
    )
    words = spaced.replace("_", " ").split()
    return " ".join(w if w.isupper() and len(w) > 1 else w.lower() for w in words) or str(
        identifier
    )


def warn_if_opaque(unlabelled: Iterable[str], source: str) -> int:
    """Say so if some of these identifiers are no words, and return how many."""
    opaque = [iri for iri in unlabelled if _OPAQUE.fullmatch(local_name(iri))]
    if opaque:
        logger.warning(
            "%s: with no label, names come from opaque identifiers (%d of them), such as %r for "
            "<%s>. Results for those mean little: give them labels.",
            *(source, len(opaque), phrase(opaque[0]), opaque[0]),
        )
    return len(opaque)


def spelling(name: str) -> str:
    """What `Red wine`, `red_wine` and `RedWine` have in common."""
    return re.sub(r"[\s_-]+", "", name.casefold())


def words(text: str) -> list[str]:
    """The case-folded words of a name or definition."""
    return re.findall(r"\w+", text.casefold())


def _starts_word(name: str, position: int) -> bool:
    before, after = name[position - 1 : position], name[position + 1 : position + 2]
    return name[position].isupper() and (before.islower() or (before.isalnum() and after.islower()))
