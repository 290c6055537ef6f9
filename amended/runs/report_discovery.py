"""The report's sections on discovered senses and on change."""

from typing import Any

from amended.discovery.change import FEWEST_MENTIONS
from amended.discovery.results import Word
from amended.runs.discoveries import read_changes, read_words

WORDS_SHOWN, CHANGES_SHOWN, ROWS_SHOWN = 200, 100, 5000


def variables(run: str) -> dict[str, Any]:
    """What `report_discovery.html` shows. A run that discovered nothing has neither section."""
    words, changes = read_words(run) or [], read_changes(run)
    ranked = changes.words if changes else []
    return {
        "discovered": sorted(words, key=Word.interest)[:WORDS_SHOWN],
        "discovered_count": len(words),
        "changes": changes,
        "ranked": ranked[:ROWS_SHOWN],
        "pictured": [word for word in ranked if word.change is not None][:CHANGES_SHOWN],
        "fewest_mentions": FEWEST_MENTIONS,
    }
