"""The address of each sense's entry: on a page that we write, or on the user's own."""

import posixpath
import re
from collections.abc import Mapping, Sequence
from urllib.parse import quote

from amended.errors import InputError
from amended.linking.layout import Target
from amended.senses.glossary import Sense
from amended.tables.entries import Entry
from amended.tables.glossary_pages import anchors_of, slug

PLACEHOLDERS = ("concept", "term", "sense_id", "slug", "anchor")

_PLACEHOLDER = re.compile(r"\{([^{}]*)\}")
_IS_ABSOLUTE = re.compile(r"[a-zA-Z][\w+.-]*:|[/#]")


def check_template(template: str) -> None:
    """Refuse a `--url` that would give links to nowhere."""
    if unknown := set(_PLACEHOLDER.findall(template)) - set(PLACEHOLDERS):
        known = ", ".join(f"{{{name}}}" for name in PLACEHOLDERS)
        raise InputError(f"--url has {{{min(unknown)}}}, which is none of {known}.")
    if not template.strip() or re.search("[{}]", _PLACEHOLDER.sub("", template)):
        raise InputError(f"--url {template!r}: expected an address such as glossary.html#{{slug}}.")


class Targets:
    """Gives a sense's target as seen from a document. Names are paths below the output folder.

    `pages` has the glossary's page for each format, by its suffix. With `has_sphinx_terms`, the
    documents include the very `glossary` directive that the senses were read from.
    """

    def __init__(
        self,
        entries: Sequence[Entry],
        template: str | None,
        pages: Mapping[str, str],
        has_sphinx_terms: bool,
    ) -> None:
        self._template, self._pages, self._has_sphinx_terms = template, pages, has_sphinx_terms
        pairs = zip(entries, anchors_of(entries), strict=True)
        self._entries = {(each.concept, each.sense_id): (each, anchor) for each, anchor in pairs}

    def of(self, sense: Sense, name: str, suffix: str) -> Target:
        """An entry that only refers to another shows that one's definition too."""
        entry, anchor = self._entries[sense.concept, sense.sense_id]
        tooltip = " ".join([sense.definition or "", *sense.referred])
        if self._template:
            return Target(self._filled(self._template, entry, anchor, name), tooltip)
        if suffix != ".rst":
            return Target(f"{quote(_from(name, self._pages[suffix]))}#{anchor}", tooltip)
        if self._has_sphinx_terms:
            return Target(re.sub(r"[`<\\]", r"\\\g<0>", sense.concept), role="term")
        return Target(anchor, role="ref")

    def _filled(self, template: str, entry: Entry, anchor: str, name: str) -> str:
        cells = (entry.concept, entry.concept, entry.sense_id, slug(entry.concept))
        values = dict(zip(PLACEHOLDERS, (*cells, entry.cell("anchor") or anchor), strict=True))
        address = _PLACEHOLDER.sub(lambda each: quote(values[each[1]], safe=""), template)
        if not _IS_ABSOLUTE.match(template):
            path = re.split("[?#]", address)[0]
            address = _from(name, path) + "/" * path.endswith("/") + address[len(path) :]
        return quote(address, safe="%/:?#@!$&'()*+,;=")


def _from(name: str, path: str) -> str:
    """Both are below one folder, though the path may lead out of it."""
    depth = "/_" * (path.count("..") + 1)
    return posixpath.relpath(f"{depth}/{path}", f"{depth}/{posixpath.dirname(name)}")
