"""Train a concept space."""

from collections.abc import Sequence
from dataclasses import replace

from amended.data.columns import Kind
from amended.encoders.settings import SpaceSettings
from amended.evaluation import coda21, wic_tsv
from amended.pipeline.inputs import Inputs, combine
from amended.pipeline.recipe import InputSettings
from amended.pipeline.runtime.stage import Outcome, Stage, Work, backbone_locations, pin_model
from amended.storage.manifest import RowCounts

BENCHMARK_TEXTS = {"coda21": coda21.texts, "wic-tsv": wic_tsv.texts}


def backbones_of(settings: SpaceSettings) -> list[str]:
    """The BACKBONEs that training loads. A MODEL to start from brings its own."""
    return [] if settings.start else [settings.backbone, *settings.language_models]


def train_stage(
    inputs: Inputs, sources: InputSettings, mined: Sequence[str], out: str, settings: SpaceSettings
) -> Stage:
    """Train on the recipe's pairs, definitions and mentions, the mined ones among them."""
    roles: dict[str, tuple[list[str], Kind]] = {
        "pairs": (sources.pairs, "pairs"),
        "mentions": ([*sources.mentions, *mined], "mentions"),
        "definitions": (sources.definitions, "glossary"),
    }
    start = pin_model(settings.start) if settings.start else None
    # Workers have a working directory of their own.
    backbone, *language_models = (
        next(iter(backbone_locations(name)), name)
        for name in [settings.backbone, *settings.language_models]
    )
    resolved = settings.model_copy(
        update={"start": start, "backbone": backbone, "language_models": language_models}
    )

    def build(work: Work) -> Outcome:
        from amended.encoders.plan import plan_training
        from amended.pipeline.runtime.fit import fit

        loaded = [inputs.load_each(names, kind) for names, kind in roles.values()]
        excluded = {
            text
            for benchmark in sources.exclude
            for text in BENCHMARK_TEXTS[benchmark](inputs.locate(benchmark)[0])
        }
        pairs, mentions, definitions = map(combine, loaded)
        plan = plan_training(resolved, pairs, mentions, definitions, excluded)
        outcome = fit(work, plan.build_course, plan.phases)
        tables = {role: rows for each in loaded for role, rows in each.items()}
        rows = RowCounts(
            read=sum(table.read for table in tables.values()),
            written=outcome.rows.written,
            dropped=work.account(tables) + plan.dropped,
        )
        return replace(outcome, rows=rows)

    files = {role: inputs.locate(*names) for role, (names, _) in roles.items()}
    files["excluded"] = inputs.locate(*sources.exclude)
    files["backbone"] = backbone_locations(*backbones_of(settings))
    described = settings.model_dump(mode="json", exclude={"start"}) | inputs.settings()
    return Stage("train", out, build, files, described, start, registers="")
