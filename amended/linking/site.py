"""A folder of documents, copied with links from its terms to their glossary."""

import itertools
import posixpath
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from amended.corpora.folders import corpus_files
from amended.corpora.suffixes import DOCUMENT_SUFFIXES
from amended.errors import InputError
from amended.linking.copies import Copy
from amended.linking.pages import MARKUPS, Markup, Page, Use, markup_of
from amended.linking.targets import Targets, check_template
from amended.progress import progress_bar
from amended.senses.tagger import Tag, Tagger
from amended.storage import files, limits, uris
from amended.tables.entries import Entry
from amended.tables.glossary_pages import NOTICE

_PARTS_OF_PAGES = {"_templates", "_includes", "_layouts", "_static", "overrides"}
"""What is in these folders is shown at other addresses, from which a relative link would fail."""


@dataclass
class Outcome:
    """What was written."""

    uses: int = 0
    """Every occurrence of a term."""
    unsure: int = 0
    """Those that have no sense, or too unlikely a one."""
    links: dict[str, int] = field(default_factory=dict)
    """For each document, how many were added."""
    pages: list[str] = field(default_factory=list)
    """The glossary's, one for each format that has links."""
    unreadable: list[str] = field(default_factory=list)
    """`NAME (CAUSE)` for each document that could only be copied."""


class Site:
    """The documents to link. Making one checks all that can be checked without a model.

    `glossary_files` are what the glossary was read from. A copy of one gets no links.
    """

    def __init__(
        self,
        sources: Sequence[str],
        out: str,
        glossary_files: Sequence[uris.File] = (),
        template: str | None = None,
        overwrite: bool = False,
    ) -> None:
        if template is not None:
            check_template(template)
        read = {file.uri for source in sources for file in corpus_files(source)}
        self.copy, self._template = Copy(sources, out, overwrite), template
        glossaries = {uris.read_bytes(file.uri) for file in glossary_files if markup_of(file.uri)}
        self._documents: dict[str, Markup] = {}
        self._earlier_pages: dict[str, str] = {}
        self._has_sphinx_terms = False
        for name, uri in self.copy.files.items():
            markup = markup_of(name)
            if not markup or uri not in read or not _PARTS_OF_PAGES.isdisjoint(name.split("/")):
                continue
            content = files.head(uri, limits.MAX_DOCUMENT_BYTES)
            if NOTICE.encode() in content[-200:]:
                self._earlier_pages.setdefault(markup.suffix, name)
            elif content in glossaries:
                self._has_sphinx_terms |= markup.suffix == ".rst" and b"glossary::" in content
            else:
                self._documents[name] = markup
        if not self._documents:
            raise InputError(
                f"{', '.join(sources)}: there is no Markdown, HTML or reStructuredText to link."
            )
        self._pages = {} if template else self._name_pages()
        unknown = dict.fromkeys([*self._documents, *self._pages.values()])
        self.copy.check(unknown, protected=[file.uri for file in glossary_files])

    def link(self, tagger: Tagger, entries: Sequence[Entry], every: bool = False) -> Outcome:
        """Write the copy. A use is linked if the tagger gives it a sense."""
        targets = Targets(entries, self._template, self._pages, self._has_sphinx_terms)
        outcome = Outcome()
        new: dict[str, bytes] = {}
        with progress_bar("link") as show:
            for page, tags in self._tagged(tagger, outcome):
                uses = [_use(tag, tagger, targets, page) for tag in tags]
                content, outcome.links[page.name] = page.linked(uses, every)
                new |= {page.name: content} if outcome.links[page.name] else {}
                outcome.uses += len(uses)
                outcome.unsure += sum(not use.sense for use in uses)
                show(len(outcome.links), len(self._documents))
        wanted = {self._documents[name].suffix for name in new} | self._earlier_pages.keys()
        for markup in MARKUPS.values():
            if markup.suffix in self._pages.keys() & (wanted or [*self._pages][:1]):
                outcome.pages.append(name := self._pages[markup.suffix])
                new[name] = markup.glossary_page(entries, tagger.glossary.language).encode()
        self.copy.write(new)
        return outcome

    def _tagged(self, tagger: Tagger, outcome: Outcome) -> Iterator[tuple[Page, list[Tag]]]:
        pages, ahead = itertools.tee(self._read(outcome))
        batches = tagger.find_batches(page.document for page in ahead)
        tagged = (tags for batch in batches for _, tags in tagger.tag_batch(batch))
        return zip(pages, tagged, strict=True)

    def _read(self, outcome: Outcome) -> Iterator[Page]:
        limit = limits.MAX_DOCUMENT_BYTES
        for name, markup in self._documents.items():
            content = files.head(self.copy.files[name], limit + 1)
            try:
                if len(content) > limit:
                    raise ValueError(f"it is longer than the limit of {limit >> 20} MiB")
                yield Page(name, content, markup)
            except (ValueError, LookupError, RecursionError) as error:
                outcome.unreadable.append(f"{name} ({error})")

    def _name_pages(self) -> dict[str, str]:
        """The commonest format first. A generator would build two files of one stem to one page."""
        by_format: dict[str, list[str]] = defaultdict(list)
        for name, markup in self._documents.items():
            by_format[markup.suffix].append(name)
        if self._has_sphinx_terms:
            by_format.pop(".rst", None)
        taken = {posixpath.dirname(name).casefold() for name in self.copy.files} | {
            posixpath.splitext(name)[0].casefold()
            for name in self.copy.files
            if files.suffix(name) in DOCUMENT_SUFFIXES
        }
        pages = {}
        for suffix, names in sorted(by_format.items(), key=lambda each: -len(each[1])):
            stems = (
                f"glossary-{number}" if number > 1 else "glossary" for number in itertools.count(1)
            )
            paths = (posixpath.join(_home(names), stem) for stem in stems)
            path = next(each for each in paths if each.casefold() not in taken)
            taken.add(path.casefold())
            pages[suffix] = self._earlier_pages.get(suffix, path + suffix)
        return pages


def _use(tag: Tag, tagger: Tagger, targets: Targets, page: Page) -> Use:
    entries = {
        (sense.concept, sense.sense_id): targets.of(sense, page.name, page.markup.suffix)
        for sense in tagger.glossary.senses_of(tag.concept)
    }
    # In prose, a term such as `...` is punctuation.
    is_word = any(map(str.isalnum, page.document.text[tag.start : tag.end]))
    sense = (tag.concept, tag.sense_id) if tag.sense_id and is_word else None
    return Use(tag.start, tag.end, entries, sense)


def _home(names: list[str]) -> str:
    """Where a generator finds the documents, which in a repository may be `docs/`."""
    below = Counter(
        "/".join(name.split("/")[:depth]) for name in names for depth in range(name.count("/") + 1)
    )
    indexed = (posixpath.dirname(n) for n in names if posixpath.basename(n).startswith("index."))
    fitting = [folder for folder in indexed if 2 * below[folder] >= len(names)]
    return min(fitting, key=len, default=posixpath.commonpath(map(posixpath.dirname, names)))
