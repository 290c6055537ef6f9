"""How often several teaching methods choose the same word in the cloze."""

import math
from collections.abc import Mapping

import pyarrow as pa

from amended.pipeline.inputs import Input, Inputs
from amended.pipeline.runtime.stage import Outcome, Stage
from amended.pipeline.runtime.work import Work
from amended.pipeline.stages.cloze import DENSITY_PLOT
from amended.pipeline.stages.evaluate import PREDICTIONS
from amended.storage import uris
from amended.storage.manifest import RowCounts
from amended.storage.parquet import read_table

AGREEMENT_PLOT = "agreement.png"


class CompareCloze(Stage):
    """Compare the methods, which are given by the folders of their scores."""

    name = "compare cloze"
    small_size = math.inf

    def __init__(self, evaluations: Mapping[str, str]) -> None:
        self.evaluations = evaluations

    def declared(self) -> dict[str, Input]:
        return {name: Input(Inputs(), folder) for name, folder in self.evaluations.items()}

    def build(self, work: Work) -> Outcome:
        from amended.evaluation import cloze_analysis

        comparable: dict[str, pa.Table] = {}
        for name, folder in self.evaluations.items():
            table = read_table(uris.join(folder, PREDICTIONS))
            if cloze_analysis.AGREEMENT_COLUMN not in table.column_names:
                continue
            plot = uris.read_bytes(uris.join(folder, DENSITY_PLOT))
            uris.write_bytes(uris.join(work.staging, f"{name}-{DENSITY_PLOT}"), plot)
            if cloze_analysis.same_questions(table, next(iter(comparable.values()), table)):
                comparable[name] = table
        if len(comparable) < 2:
            return Outcome()
        details, plot = cloze_analysis.agreement(comparable)
        uris.write_bytes(uris.join(work.staging, AGREEMENT_PLOT), plot)
        questions = len(next(iter(comparable.values())))
        return Outcome(RowCounts(read=questions, written=questions), details=details)
