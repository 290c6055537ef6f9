"""A corpus divided into shards."""

from amended.data import files
from amended.data.documents import Shard
from amended.storage import uris


def plan_shards(sources: list[str], column: str | None = None) -> list[Shard]:
    """Divide the corpus."""
    shards = []
    for source in sources:
        for file in uris.expand(source):
            head = files.head(file.uri).lstrip()
            kind = (
                "extracted"
                if head.startswith(b"<doc")
                else "json-lines"
                if head.startswith(b"{")
                else "text"
            )
            shards.append(Shard(file.uri, kind, files.name(file.uri), file.size, column=column))
    return shards
