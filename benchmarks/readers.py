"""How much of the prose that another reader finds in real documents reaches us, and how fast.

    python benchmarks/readers.py FOLDER [--speed] [--formats md html] [--show 20]

The documents are Debian's, and are fetched into FOLDER with `apt-get download`. The other reader is
pandoc, or for PDF Poppler's `pdftotext`. A word counts as often as both found it in the same file.
"""

import argparse
import gzip
import json
import re
import subprocess
import time
import unicodedata
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from amended.corpora.planning import plan_shards
from amended.corpora.reading import _parse, read_documents
from amended.text.occurrences import Finder

# For each format: pandoc's name for it, and packages with a glob and a step through their files.
SOURCES: dict[str, tuple[str, list[tuple[str, str, int]]]] = {
    "md": ("gfm", [("docker-doc", "*.md*", 3), ("nodejs-doc", "*.md*", 4)]),
    "rst": (
        "rst",
        [("python3.11-doc", "*.rst.txt", 12), ("debian-policy", "*.rst.txt", 2)],
    ),
    "html": (
        "html",
        [
            ("python3.11-doc", "library/*.html", 25),
            ("postgresql-doc-15", "*.html", 25),
            ("git-doc", "git-*.html", 12),
            ("mkdocs-doc", "*.html", 3),
        ],
    ),
    "ipynb": ("ipynb", [("python-statsmodels-doc", "*.ipynb*", 4)]),
    "docx": ("docx", [("r-cran-officer", "*.docx", 1), ("docker-doc", "*.md*", 9)]),
    "pdf": (
        "",
        [
            ("r-doc-pdf", "R-[dlF]*.pdf", 1),
            ("debian-policy", "fhs*.pdf*", 1),
            ("developers-reference", "*.pdf", 1),
        ],
    ),
}
_NOT_PROSE = {"Code", "CodeBlock", "RawInline", "RawBlock", "Math", "Image"}
_INLINE = {"Emph", "Strong", "Underline", "Strikeout", "Superscript", "Subscript", "Span", "Link"}
# A notebook's outputs, and Sphinx's directives for code, which pandoc does not know.
_CODE_CLASSES = {"output", "doctest", "testcode", "testsetup", "testoutput", "productionlist"}
_CODE_CLASSES |= {"index", "parsed-literal"}
# It takes the signature that follows one of these for a paragraph.
_SIGNATURES = {"function", "method", "attribute", "data", "exception", "c:function", "c:member"}
_WITHOUT_MARGINS = ["-x", "0", "-y", "68", "-W", "1000", "-H", "660"]  # Running heads are no prose.
_TERMS = ["file", "module", "container", "branch", "table", "stream"]


def documents(folder: Path, suffix: str) -> list[Path]:
    """A format's files, fetched and unpacked the first time."""
    chosen = folder / suffix
    for package, pattern, step in [] if chosen.exists() else SOURCES[suffix][1]:
        if not (folder / package).exists():
            subprocess.run(["apt-get", "download", "-qq", package], cwd=folder, check=True)
            subprocess.run(["dpkg", "-x", *folder.glob(f"{package}_*.deb"), folder / package])
        chosen.mkdir(exist_ok=True)
        found = sorted(path for path in (folder / package).rglob(pattern) if not path.is_symlink())
        for number, path in enumerate(found[::step]):
            content = (
                gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
            )
            name = f"{package}-{number}-{path.name.partition('.')[0]}.{suffix}"
            if suffix == "docx" and ".md" in path.suffixes:  # Debian has hardly any from Word.
                command = ["pandoc", "--quiet", "-f", "gfm", "-o", str(chosen / name)]
                subprocess.run(command, input=content, check=True)
            else:
                (chosen / name).write_bytes(content)
    return sorted(chosen.glob(f"*.{suffix}"))


def words(text: str) -> Counter[str]:
    """Runs of letters, but for those in web addresses."""
    text = re.sub(r"\b[a-z]+://\S+|\bwww\.\S+", " ", unicodedata.normalize("NFKC", text))
    return Counter(re.findall(r"[^\W\d_]{2,}", text))


def prose_of(node: Any, notes: set[str]) -> Iterator[str]:
    """The text in pandoc's tree, without code, formulas, pictures and a site's navigation."""
    if isinstance(node, list):
        for child in node:
            yield from prose_of(child, notes)
    elif isinstance(node, dict) and node.get("t") == "Str":
        yield node["c"]
    elif isinstance(node, dict) and node.get("t") == "Note":  # Repeated at each reference.
        notes.add("".join(prose_of(node["c"], notes)))
    elif isinstance(node, dict):
        kind = node.get("t")
        _, classes, attributes = node["c"][0] if kind == "Div" else ("", [], [])
        is_code = kind in _NOT_PROSE or _CODE_CLASSES.intersection(classes)
        is_left_out = is_code or ["role", "navigation"] in attributes
        edge = "" if kind in _INLINE else " "
        inside = node["c"][1][1:] if _SIGNATURES.intersection(classes) else node.get("c")
        yield from [edge, *([] if is_left_out else prose_of(inside, notes)), edge]


def their_text(path: Path, form: str) -> str:
    """What the other reader finds, which is kept beside the file."""
    kept = path.parent.parent / "theirs" / path.name
    if not kept.exists():
        kept.parent.mkdir(exist_ok=True)
        if form:
            tree = subprocess.check_output(["pandoc", "--quiet", "-f", form, "-t", "json", path])
            notes: set[str] = set()
            kept.write_text("".join([*prose_of(json.loads(tree)["blocks"], notes), *notes]))
        else:
            subprocess.run(["pdftotext", *_WITHOUT_MARGINS, path, kept], check=True)
    return kept.read_text()


def compare(paths: list[Path], form: str, show: int) -> str:
    """The share of the other reader's words that are in our sentences."""
    splitter, total, ours, missed = Finder(_TERMS).splitter, 0, 0, {}
    for path in paths:
        found: Counter[str] = Counter()
        for document in read_documents(plan_shards([str(path)])[0], Counter()):
            found += words(" ".join(splitter.split([document], [splitter.prose(document)]).texts))
        theirs = words(their_text(path, form))
        total, ours, missed[path.name] = (
            total + theirs.total(),
            ours + found.total(),
            theirs - found,
        )
    for name, lost in sorted(missed.items(), key=lambda each: -each[1].total())[:show]:
        print(f"  {name}: {lost.total()} missed, such as {lost.most_common(12)}")
    share = 1 - sum(lost.total() for lost in missed.values()) / total
    return f"{share:.2%} of {total:,} words; we have {ours:,}"


def speed(paths: list[Path]) -> str:
    """The best of three rounds, for reading alone and for finding terms in what is read."""
    shards, finder = plan_shards([str(path) for path in paths]), Finder(_TERMS)
    reading, finding = [], []
    for _ in range(3):
        _parse.cache_clear()
        began = time.process_time()
        read = [document for shard in shards for document in read_documents(shard, Counter())]
        reading.append(time.process_time() - began)
        list(finder.find_all(read))
        finding.append(time.process_time() - began)
    size = sum(path.stat().st_size for path in paths) / 1e6
    rates = f"{size / min(reading):.1f} read, {size / min(finding):.1f} read and searched"
    return f"{size:.1f} MB; MB a core-second: {rates}"


def main() -> None:
    """Print a line for each format."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--formats", nargs="+", choices=SOURCES, default=list(SOURCES))
    parser.add_argument("--speed", action="store_true")
    parser.add_argument("--show", type=int, default=0, help="list the files that lose the most")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    for suffix in arguments.formats:
        paths = documents(arguments.folder.resolve(), suffix)
        form = SOURCES[suffix][0]
        result = speed(paths) if arguments.speed else compare(paths, form, arguments.show)
        print(f"{suffix}: {len(paths)} files, {result}", flush=True)


if __name__ == "__main__":
    main()
