"""The files at the top of a run that a person opens, and may have edited since."""

import hashlib
import io
import json
import logging

from amended.discovery.results import CHANGES_CSV, DRAFT, FORMAT_VERSION, STORED_DRAFT, TERMS_CSV
from amended.storage import uris
from amended.storage.parquet import read_table
from amended.tables.writing import write_csv

logger = logging.getLogger(__name__)

RECEIPT = "_written.json"


def publish(
    run: str, senses: str | None, changes: str | None, terms: str | None = None
) -> list[str]:
    """Write the draft, the changes and the terms from those stages' folders; give their names.

    A file that was edited is never replaced. If there is news, it goes to `NAME.new.SUFFIX`.
    """
    contents = {DRAFT: uris.read_bytes(uris.join(senses, STORED_DRAFT))} if senses else {}
    for name, folder in ((CHANGES_CSV, changes), (TERMS_CSV, terms)):
        if folder:
            table = read_table(folder)
            write_csv(table.schema, [table], file := io.BytesIO())
            contents[name] = file.getvalue()
    receipt = uris.join(run, RECEIPT)
    written = json.loads(uris.read_bytes(receipt))["files"] if uris.exists(receipt) else {}
    names = [_write(run, name, content, written) for name, content in contents.items()]
    uris.write_bytes(
        receipt, json.dumps({"format_version": FORMAT_VERSION, "files": written}).encode()
    )
    return names


def _write(run: str, name: str, content: bytes, written: dict[str, str]) -> str:
    uri, new = uris.join(run, name), _checksum(content)
    if not uris.exists(uri) or _checksum(uris.read_bytes(uri)) in (written.get(name), new):
        uris.write_bytes(uri, content)
        written[name] = new
    elif written.get(name) != new:
        stem, _, suffix = name.rpartition(".")
        other = _write(run, f"{stem}.new.{suffix}", content, written)
        logger.warning("%s was edited, so it is kept. The new one is %s.", uri, other)
        return other
    return name


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
