"""Rebuild six manuals, each labelled against its own glossary, from Debian's packages.

    python benchmarks/manuals.py PACKAGES OUT

PACKAGES is the folder into which the packages in manuals/README.md were unpacked. Each manual gets
OUT/NAME/glossary.tsv, docs/ and labels.jsonl. Its pages are those that manuals/NAME.tsv labels.
"""

import argparse
import csv
import json
import re
from collections.abc import Iterator
from pathlib import Path

from lxml import html

LABELS = Path(__file__).with_suffix("")
PAGE_LENGTH = 6000
# Each manual's folder under usr/share, and its glossary in that folder.
MANUALS = {
    "django": ("doc/python-django-doc/html", "glossary.html"),
    "gimp": ("gimp/2.0/help/en", "glossary.html"),
    "gnucash": ("doc/gnucash-docs/gnucash-guide-en", "gnc-gloss.html"),
    "lilypond": ("doc/lilypond/html/Documentation", "music-glossary"),
    "postgresql": ("doc/postgresql-doc-15/html", "glossary.html"),
    "sklearn": ("doc/python-sklearn-doc/html", "glossary.html"),
}
CONTENT = '//*[@id="yui-main" or @id="main" or @id="sk-page-content-wrapper"]'
NOT_PROSE = (
    '//pre | //script | //table | //footer | //*[@id="footer" or @id="sidebar-wrapper"]'
    ' | //*[@class="navheader" or @class="navfooter" or @class="toc" or @class="headerlink"'
    ' or @class="id_link" or @class="sk-page-footer"] | //div[contains(@class, "math")]'
)
BLOCKS = ("h1", "h2", "h3", "h4", "h5", "h6", "p", "li", "dt", "dd", "div")
NUMBERING = re.compile(r"^(?:Chapter |Appendix )?(?:\d+|[A-Z](?=\.))(?:\.\d+)*\.? ")
TRANSLATIONS = re.compile(r"\b(?:ES|F|NL|DK|FI): ")
# PostgreSQL's glossary sends these to an entry that mentions them but means something else.
NOT_ALIASES = ("Epoch", "Recycling")

Entry = tuple[list[str], str]  # The term and its aliases, and the definition.


def parse(path: Path) -> html.HtmlElement:
    """A page's content, without navigation, tables or code blocks."""
    page = html.fromstring(path.read_bytes(), parser=html.HTMLParser(encoding="utf-8"))
    for element in page.xpath(NOT_PROSE):
        element.drop_tree()
    return (page.xpath(CONTENT) or [page.body])[0]


def words(element: html.HtmlElement) -> str:
    """An element's text on one line."""
    return " ".join(element.text_content().split())


def prose(path: Path) -> str:
    """A page from its title on, a paragraph or heading a line, cut at a line end."""
    page = parse(path)
    title = words(next(page.iter(*BLOCKS[:6])))
    for block in page.iter(*BLOCKS):
        block.text = "¶" + (block.text or "")
        block.tail = "¶" + (block.tail or "")
    lines = [line.strip() for line in words(page).split("¶")]
    text = "".join(NUMBERING.sub("", line) + "\n" for line in lines[lines.index(title) :] if line)
    return text[: text.rfind("\n", 0, PAGE_LENGTH) + 1]


def opening(paragraphs: list[str]) -> str:
    """An entry's first paragraph, and the second too if the first is an etymology or a lead-in."""
    return " ".join(paragraphs[: 2 if paragraphs[0].endswith(("]", ":")) else 1])


def listed_entries(path: Path) -> Iterator[Entry]:
    """The entries of a DocBook or Sphinx glossary. Terms above one definition are aliases."""
    terms: list[str] = []
    for element in parse(path).xpath(".//*[self::dt or self::dd][not(ancestor::dd)][not(dt)]"):
        if element.tag == "dt":
            terms += filter(None, [re.sub(r" \(.*\)$", "", words(element))])
        elif terms:
            texts = list(filter(None, map(words, element.xpath('.//p[not(@class="title")]'))))
            yield list(dict.fromkeys(terms)), opening(texts or [words(element)])
            terms = []


def music_entries(folder: Path) -> Iterator[Entry]:
    """The entries of LilyPond's glossary, a page each. Those with only translations are skipped."""
    for path in sorted(folder.glob("*.html")):
        for heading in parse(path).xpath('.//h2[@class="section"][starts-with(., "1.")]'):
            blocks = heading.xpath("../*[self::p or self::ul or self::ol][not(preceding::h4)]")
            texts = [text for text in map(words, blocks) if text and not TRANSLATIONS.search(text)]
            if texts:
                yield [re.sub(r"^\S+ | \(.*\)$", "", words(heading))], opening(texts)


def glossary(name: str, path: Path) -> list[list[str]]:
    """The rows of glossary.tsv. An entry that only says "See X" becomes an alias of X."""
    entries = list(music_entries(path) if path.is_dir() else listed_entries(path))
    defined = {terms[0].lower(): terms for terms, _ in entries}
    kept = []
    for terms, definition in entries:
        if not definition.startswith("See "):
            kept.append((terms, definition))
        elif target := defined.get(re.sub(r"^See | \(.*|\.$", "", definition).lower()):
            target.extend(term for term in terms if term not in NOT_ALIASES)
    return [
        [term, f"{name}.{re.sub(r'[^a-z0-9_]+', '-', term.lower())}", definition, "|".join(aliases)]
        for (term, *aliases), definition in kept
        if len(term) > 1
    ]


def pattern(term: str) -> str:
    """A regular expression for a term with its regular inflections."""
    stem, last = re.escape(term[:-1]), re.escape(term[-1])
    endings = {"e": "e[sd]?|ing", "y": "y(?:s|ed|ing)?|ie[sd]"}
    return f"{stem}(?:{endings.get(last, f'{last}(?:e?s|{last}?(?:ed|ing))?')})"


def build(name: str, packages: Path, out: Path) -> None:
    """Write one manual's set, having checked that each label's span holds its word."""
    folder, source = MANUALS[name]
    root = packages / "usr/share" / folder
    entries = glossary(name, root / source)
    forms = {
        term: "|".join(pattern(form) for form in [term, *aliases.split("|")] if form)
        for term, _, _, aliases in entries
    }
    senses = {(term, sense) for term, sense, _, _ in entries}
    with (LABELS / f"{name}.tsv").open(encoding="utf-8") as file:
        labels = list(csv.DictReader(file, delimiter="\t"))
    pages = {
        page: prose(root / Path(page.replace("--", "/")).with_suffix(".html"))
        for page in sorted({label["file"] for label in labels})
    }
    for label in labels:
        start, end = int(label["document_start"]), int(label["document_end"])
        term, sense = label["concept"], label["sense_id"] or None
        holds = term in forms and re.fullmatch(forms[term], pages[label["file"]][start:end], re.I)
        if not holds or (sense and (term, sense) not in senses):
            raise SystemExit(f"{name}: {label} does not fit. Check the package's version.")
        label.update(document_start=start, document_end=end, sense_id=sense)

    rows = [["concept", "sense_id", "definition", "aliases"], *entries]
    files = {f"docs/{page}": text for page, text in pages.items()}
    files["glossary.tsv"] = "".join("\t".join(row) + "\n" for row in rows)
    files["labels.jsonl"] = "".join(json.dumps(label) + "\n" for label in labels)
    (out / name / "docs").mkdir(parents=True, exist_ok=True)
    for path, text in files.items():
        (out / name / path).write_text(text, encoding="utf-8", newline="\n")
    nulls = sum(label["sense_id"] is None for label in labels)
    print(f"{name}: {len(entries)} entries, {len(pages)} pages, {len(labels)} labels, {nulls} null")


def main() -> None:
    """Build every manual."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("packages", type=Path, help="where the packages were unpacked")
    parser.add_argument("out", type=Path, help="where to write the sets")
    arguments = parser.parse_args()
    for name in MANUALS:
        build(name, arguments.packages, arguments.out)


if __name__ == "__main__":
    main()
