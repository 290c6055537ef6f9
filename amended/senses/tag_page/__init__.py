"""Tags as one page that needs no other file, and so can be sent to someone."""

import base64
import hashlib
import html
import json
from collections.abc import Iterable
from importlib import resources
from string import Template
from typing import IO, Any

import pyarrow as pa


def write_page(title: str, batches: Iterable[pa.Table], file: IO[bytes]) -> None:
    """The page holds the tags as data, and draws only the lines that are in view."""
    style, script, page = (
        (resources.files(__name__) / name).read_text("utf-8")
        for name in ("page.css", "page.js", "page.html")
    )
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    data = json.dumps(_packed(batches), ensure_ascii=False, separators=(",", ":"))
    parts = {"style": style, "script": script, "digest": digest, "title": html.escape(title)}
    # With no `<` in it, no text can end the element that holds it.
    file.write(Template(page).substitute(parts, data=data.replace("<", "\\u003c")).encode())


def _packed(batches: Iterable[pa.Table]) -> dict[str, list[Any]]:
    """Each sense, place and sentence once, and for each tag their numbers."""
    senses: dict[tuple, int] = {}
    places: dict[tuple, int] = {}
    texts: dict[str, int] = {}
    tags = []
    for row in (row for batch in batches for row in batch.to_pylist()):
        text, title = row["text"], "" if row["document"] == row["file"] else row["document"]
        sense = senses.setdefault((row["concept"], row["sense_id"], row["definition"]), len(senses))
        place = places.setdefault((row["file"], title), len(places))
        # JavaScript counts in UTF-16.
        span = (len(text[: row[edge]].encode("utf-16-le")) // 2 for edge in ("start", "end"))
        sureness = 100 if row["checked"] else min(int(row["probability"] * 100), 99)
        tags.append(
            [sense, place, row["line"], texts.setdefault(text, len(texts)), *span, sureness]
        )
    return {"senses": [*senses], "places": [*places], "texts": [*texts], "tags": tags}
