"""The time to tag one sentence, and a folder of text, through each way in which users call it.

    python benchmarks/interfaces.py GLOSSARY FOLDER --model builtin:fast

Times are wall-clock, so keep the machine quiet. Only the command's includes starting and loading.
"""

import argparse
import contextlib
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import httpx2
import spacy

import amended
from amended.pipeline.runtime.resources import Resources
from amended.serving.contents import Contents, resolve
from amended.serving.requests import MAX_DOCUMENT_CHARACTERS
from amended.serving.server import running

SENTENCES = 9
Tag = Callable[[list[str]], int]
"""Tags some texts, and gives the number of tags."""


@contextlib.contextmanager
def library(glossary: str, model: str) -> Iterator[Tag]:
    """`Tagger.tag_all`."""
    tagger = amended.Tagger(glossary, model)
    yield lambda texts: sum(map(len, tagger.tag_all(texts)))


@contextlib.contextmanager
def component(glossary: str, model: str) -> Iterator[Tag]:
    """In a blank pipeline, whose tokeniser is timed too."""
    pipeline = spacy.blank("en")
    key = pipeline.add_pipe("amended", config={"glossary": glossary, "model": model}).spans_key
    yield lambda texts: sum(len(document.spans[key]) for document in pipeline.pipe(texts))


@contextlib.contextmanager
def http(glossary: str, model: str) -> Iterator[Tag]:
    """One client and one replica. A long text is sent in pieces."""
    contents = resolve(Contents(model=model, glossary=glossary))
    with (
        running(contents, Resources(workers=1), "127.0.0.1", 8137) as url,
        httpx2.Client(base_url=url, timeout=600) as client,
    ):

        def tag(text: str) -> int:
            return len(
                client.post("/v1/tag", json={"text": text}).raise_for_status().json()["tags"]
            )

        size = MAX_DOCUMENT_CHARACTERS
        yield lambda texts: sum(
            tag(t[at : at + size]) for t in texts for at in range(0, len(t), size)
        )


@contextlib.contextmanager
def command(glossary: str, model: str) -> Iterator[Tag]:
    """From files to a file of JSON lines, with default resources."""

    def tag(texts: list[str]) -> int:
        with tempfile.TemporaryDirectory() as folder:
            (docs := Path(folder, "docs")).mkdir()
            for number, text in enumerate(texts):
                (docs / f"{number}.txt").write_text(text, encoding="utf-8")
            flags = ["--glossary", glossary, "--model", model, "--out", f"{folder}/tags.jsonl"]
            subprocess.run(
                [sys.executable, "-m", "amended", "tag", docs, *flags],
                check=True,
                capture_output=True,
            )
            return Path(folder, "tags.jsonl").read_bytes().count(b"\n")

    yield tag


def timed(tag: Tag, texts: list[str]) -> tuple[float, int]:
    """The seconds, and the tags."""
    started = time.perf_counter()
    count = tag(texts)
    return time.perf_counter() - started, count


def main() -> None:
    """Print a row for each interface."""
    interfaces = {"library": library, "spacy": component, "http": http, "command": command}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("glossary")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model", default="builtin:tagger")
    parser.add_argument("--only", nargs="+", choices=interfaces, default=interfaces)
    options = parser.parse_args()
    texts = [file.read_text(encoding="utf-8") for file in sorted(options.folder.iterdir())]
    found = amended.Tagger(options.glossary, options.model).tag_all(texts[:50])
    sentences = list(dict.fromkeys(tag.mention.text for tags in found for tag in tags))[:SENTENCES]
    megabytes = sum(len(text.encode()) for text in texts) / 1e6
    for name in options.only:
        with interfaces[name](options.glossary, options.model) as tag:
            some = sentences[:1] if name == "command" else sentences
            one = statistics.median(timed(tag, [each])[0] for each in some)
            seconds, count = timed(tag, texts)
        large = f"{megabytes:.0f} MB, {count:,} tags | {seconds:.1f} s"
        print(f"| {name} | {1000 * one:,.0f} ms | {large} |", flush=True)


if __name__ == "__main__":
    main()
