"""The changes as one flat table, for a spreadsheet."""

import pyarrow as pa

from amended.discovery.results import Changes, Trend, WordChange


def changes_table(changes: Changes) -> pa.Table:
    """A row for each word, in the order of the ranking."""
    words = changes.words
    columns = {
        "concept": pa.array([word.concept for word in words], pa.string()),
        "change": pa.array([word.change for word in words], pa.float32()),
        "p_value": pa.array([word.p_value for word in words], pa.float32()),
        "q_value": pa.array([word.q_value for word in words], pa.float32()),
        "status": pa.array([word.status for word in words], pa.string()),
    }
    trends: tuple[Trend, ...] = ("gained", "lost")
    for trend in trends:
        columns[trend] = pa.array([_senses(word, trend) for word in words], pa.string())
    for trend in trends:
        columns[f"{trend}_example"] = pa.array([_example(w, trend) for w in words], pa.string())
    for number, side in enumerate(changes.sides):
        counts = [word.mentions[number] for word in words]
        columns[f"mentions in {side}"] = pa.array(counts, pa.int64())
    counted = [word.frequency for word in words]
    if any(counted):
        columns["frequency"] = pa.array([each and each.shift for each in counted], pa.string())
        q_values = [each and each.q_value for each in counted]
        columns["frequency_q_value"] = pa.array(q_values, pa.float32())
        for number, side in enumerate(changes.sides):
            uses = [each and each.uses[number] for each in counted]
            columns[f"uses in {side}"] = pa.array(uses, pa.int64())
    return pa.table(columns)


def _senses(word: WordChange, trend: Trend) -> str | None:
    own = [sense for sense in word.senses if sense.trend == trend]
    return " | ".join(f"{sense.sense_id} ({sense.label})" for sense in own) or None


def _example(word: WordChange, trend: Trend) -> str | None:
    own = [sense for sense in word.senses if sense.trend == trend]
    return " | ".join(sense.clearest().text for sense in own) or None
