"""The report's sections on discovered senses and on change."""

from collections import Counter
from typing import Any, get_args

from amended.discovery.change import FEWEST_MENTIONS
from amended.discovery.results import Shift
from amended.runs.discoveries import read_changes, read_words

WORDS_SHOWN, CHANGES_SHOWN, ROWS_SHOWN = 200, 100, 5000
UNTESTED = "too few mentions"


def variables(run: str) -> dict[str, Any]:
    """What `report_discovery.html` shows. A run that discovered nothing has neither section."""
    words, changes = read_words(run) or [], read_changes(run)
    ranked = changes.words if changes else []
    statuses = Counter(word.status for word in ranked)
    new = {word.concept: sum(sense.is_new for sense in word.senses) for word in words}
    shown = sorted(words, key=lambda word: (not new[word.concept], word.interest()))[:WORDS_SHOWN]
    return {
        "discovered": shown,
        "new_senses": sum(new.values()),
        "with_new_senses": [word.concept for word in shown if new[word.concept]],
        "discovered_count": len(words),
        "changes": changes,
        "ranked": ranked[:ROWS_SHOWN],
        "pictured": [word for word in ranked if word.status != UNTESTED][:CHANGES_SHOWN],
        "tested": sum(word.p_value is not None for word in ranked),
        "changed": statuses["changed"],
        "shifts": {status: statuses[status] for status in get_args(Shift) if statuses[status]},
        "uses": lambda word: word.frequency.uses if word.frequency else word.mentions,
        "fewest_mentions": FEWEST_MENTIONS,
    }
