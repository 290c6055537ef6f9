"""One run of `teach`: a dictionary's clean entries go in, and a taught model comes out."""

import json
import logging
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import safetensors.torch
import torch
from scipy.special import softmax

from amended.encoders.models import ModelReference
from amended.errors import InputError
from amended.fitting.objective import Objective, Phase
from amended.fitting.settings import TrainingSettings
from amended.fitting.stored import StoredRows, store_rows
from amended.storage import uris
from amended.storage.parquet import part_uri, write_table
from amended.teaching import headwords
from amended.teaching.asking import explanations
from amended.teaching.builtin import taught_folder
from amended.teaching.card import ModelCard
from amended.teaching.checks import listed
from amended.teaching.entries import definitions_of, digests_of, examples_in
from amended.teaching.methods import method_named
from amended.teaching.model import BASE_TOKENIZER, LanguageModel, load_language_model
from amended.teaching.network import Network
from amended.teaching.review import Review
from amended.teaching.settings import TeachingSettings
from amended.teaching.vocabulary import Vocabulary

if TYPE_CHECKING:
    from amended.teaching.methods.distillation import Distillation

logger = logging.getLogger(__name__)

# With fewer, the correlations are mostly chance.
MIN_GENERATOR_EXAMPLES = 1000
# Every worker holds its share of these. The report validates on 12,500.
MAX_VALIDATION_ROWS = 20_000
SAMPLES, EXAMPLES_PER_WORD = 6, 8
HAS_WORD = "the model has been taught the word"


class Lesson:
    """Made on the driver, which loads no weights. Each worker then calls `start` on its copy.

    The entries stay in Parquet files under `folder`, and are only ever read a block at a time.
    """

    def __init__(
        self,
        settings: TeachingSettings,
        parts: Iterable[pa.Table],
        folder: str,
        review: Review | None = None,
    ) -> None:
        self.settings, self.folder, self.method_name = settings, folder, settings.method
        self.review, self.trials_uri = review or Review(), uris.join(folder, "trials.json")
        self.calibration_uri = uris.join(folder, "calibration.safetensors")
        self.words_added = self.rows_kept = 0
        self.examples, self.distilled = dict[str, list[str]](), dict[str, list[float]]()
        self.dropped, self.skipped = Counter[str](), dict[str, str]()
        vocabulary = self._open_model() if settings.model else Vocabulary.read(settings.backbone)
        self.entries = self._store(parts, vocabulary)
        if not len(self.entries):
            raise InputError("No entry of the dictionary is left after cleaning and filtering.")
        if settings.add_words and not self.words_added:
            raise InputError(
                f"The model has been taught every word already: {listed(list(self.skipped))}. "
                "Pass --replace to redefine them."
            )
        if self.method_name == "generator" and not settings.model:
            self._fall_back_if_small()
        if settings.has_uses and self.method_name != "distillation":
            raise InputError(
                "Only distillation uses mentions or a corpus, and the method here is "
                f"{self.method_name}."
            )
        self.phases = [] if self.settings.model else method_named(self.method_name).phases(self)

    def phase(
        self,
        name: str,
        rows: Callable[[pa.Table, str], pa.Table],
        schedule: TrainingSettings | None = None,
        validation_rows: int = MAX_VALIDATION_ROWS,
    ) -> Phase:
        """A phase whose rows are `rows(entries, split)` of each block of entries."""
        blocks = (rows(block, "train") for block in self.entries)
        train = store_rows(uris.join(self.folder, name), filter(len, blocks))
        validation = self.first(validation_rows, lambda block: rows(block, "validation"))
        if not len(train) or not len(validation):
            raise InputError(
                f"Too few entries for the {self.method_name} method: {len(train)} to train on and "
                f"{len(validation)} to validate with. The default method needs none."
            )
        return Phase(name, train, validation, schedule or self.settings.schedule)

    def first(self, count: int, rows: Callable[[pa.Table], pa.Table]) -> pa.Table:
        """The first of the rows that the blocks of entries give, which are a random sample."""
        found = pa.table({})
        for block in self.entries:
            found = pa.concat_tables([found, rows(block)], promote_options="default")
            if len(found) >= count:
                break
        return found.take(np.arange(min(count, len(found))))  # A slice would keep its block.

    def words(self) -> dict[str, str]:
        """The words that the model gains, with their definitions, in the dictionary's order."""
        added = pa.concat_tables(block.filter(block["added"]) for block in self.entries)
        return definitions_of(added.sort_by("row"))

    def gather_examples(self, mentions: Iterable[pa.Table]) -> None:
        """For `distillation`: a few texts for each word, first the dictionary's, then mentions."""
        found: dict[str, list[str]] = {word: [] for word in self.words()}
        words = {headwords.identity(word): word for word in found}
        for block in self.entries:
            rows = examples_in(block.filter(block["added"]), "train", "validation").sort_by("row")
            for row in rows.to_pylist():
                found[row["word"]].append(row["text"])
        for piece in mentions:
            for row in piece.select(["concept", "text"]).to_pylist():
                word = words.get(headwords.identity(row["concept"]))
                if word and len(found[word]) < EXAMPLES_PER_WORD:
                    text = headwords.blanked(row["text"], word)
                    found[word] += [text] if text and text not in found[word] else []
        self.examples = {word: texts[:EXAMPLES_PER_WORD] for word, texts in found.items() if texts}

    def start(self) -> Self:
        """Load the model. The lesson is then a course for the training loop."""
        if self.settings.model:
            self.model = load_language_model(self.settings.model)
            return self
        network = Network.read(self.settings.backbone)
        card = ModelCard(method=self.method_name, seed=self.settings.split.seed)
        if self.method_name == "adapters":
            card.adapter_reduction = self.settings.adapter_reduction
        torch.manual_seed(self.settings.schedule.seed)
        self.model = LanguageModel(method_named(card.method)(network, self.settings), card)
        if card.method == "distillation" and uris.exists(self.calibration_uri):
            weights = safetensors.torch.load(uris.read_bytes(self.calibration_uri))
            self.model.method.load_state_dict(weights, strict=False)
        return self

    def objective(self, phase: str) -> Objective:
        return self.model.method.objective(phase, self)

    def calibrate(self) -> float:
        """For `distillation`: measure the model, once for all the workers that `start` later.

        Returns:
            The seconds that a word takes.
        """
        self._distillation.lower_precision()
        self._distillation.finish({})
        weights = safetensors.torch.save(self._distillation.own_weights())
        uris.write_bytes(self.calibration_uri, weights)
        return self._distillation.seconds_per_word

    def distil(self, words: Mapping[str, str]) -> dict[str, list[float]]:
        """Some words' input vectors, which `save` expects to find in `distilled`."""
        self._distillation.lower_precision()
        inputs = self._distillation.train_inputs(words, self.examples)
        return dict(zip(words, inputs.tolist(), strict=True))

    def save(self, folder: Path) -> None:
        """Add the words, write the model, and leave what it now says of them at `trials_uri`."""
        model, words = self.model, self.words()
        if self.distilled:
            inputs = model.network.new.inputs.new_tensor([self.distilled[word] for word in words])
            with_outputs = self._distillation.with_outputs
            model.network = with_outputs(words, inputs, self.examples, model.network)
        elif self.settings.model:
            model.network = model.method.learn(words, model.network)
        else:
            model.network = model.method.finish(words)
        model.network = model.network.respelt(words, self.review.senses & words.keys())
        if self.phases or self.examples:
            seen = (examples_in(block, "train", "validation") for block in self.entries)
            digests = [np.unique(digests_of(block)) for block in seen]
            model.seen = np.concatenate([model.seen, *digests])
        model.write(folder)
        trials = {"samples": self._samples(), "answers": self._answers()}
        uris.write_bytes(self.trials_uri, json.dumps(trials).encode())

    @property
    def _distillation(self) -> "Distillation":
        return cast("Distillation", self.model.method)

    def _store(self, parts: Iterable[pa.Table], vocabulary: Vocabulary) -> StoredRows:
        """A shuffled block for each part, with its rows' order and whether their word is added."""
        settings, files = self.settings, dict[str, int]()
        generator = np.random.default_rng(settings.split.seed)
        for part in parts:
            words = part["word"].unique().to_pylist() if settings.add_words else []
            skipped = {w: HAS_WORD for w in words if vocabulary.find(w) and not settings.replace}
            added = [word for word in words if word not in skipped]
            self.skipped |= skipped
            self.dropped.update(filter(None, map(skipped.get, part["word"].to_pylist())))
            marks = pc.is_in(part["word"], pa.array(added, pa.string()))
            self.words_added += len(added)
            self.rows_kept += len(part.filter(marks) if settings.add_words else part)
            order = pa.array(sum(files.values()) + np.arange(len(part)))
            part = part.append_column("added", marks).append_column("row", order)
            uri = part_uri(uris.join(self.folder, "entries"), len(files))
            write_table(uri, part.take(generator.permutation(len(part))))
            files[uri] = len(part)
        return StoredRows.of(files)

    def _open_model(self) -> Vocabulary:
        """The vocabulary of the taught model that the lesson adds to, whose method it takes."""
        folder = taught_folder(ModelReference.pin(str(self.settings.model)))
        card = ModelCard.read(folder)
        self.method_name = card.method
        return Vocabulary.read(str(folder / BASE_TOKENIZER)).with_words(card.words)

    def _fall_back_if_small(self) -> None:
        examples = self.first(MIN_GENERATOR_EXAMPLES, lambda block: examples_in(block, "train"))
        if len(examples) < MIN_GENERATOR_EXAMPLES:
            self.settings = self.settings.without_training()
            self.method_name = self.settings.method
            logger.info(
                "teach: using %s, since %d examples are too few to train a generator on (%d).",
                *(self.settings.model or self.method_name, len(examples), MIN_GENERATOR_EXAMPLES),
            )

    def _answers(self) -> list[dict[str, str]]:
        """What the model said of each reviewed word, and what it says now."""
        before = self.review.answers
        after = zip(before, explanations(self.model.network, list(before)), strict=True)
        return [{"word": word, "before": before[word], "after": text} for word, text in after]

    def _samples(self) -> list[dict[str, Any]]:
        """A few new words, and which of them the model puts in examples that no phase had."""
        is_trained = bool(self.phases or self.examples)
        unseen = pc.field("added") & ((pc.field("split") == "test") | (not is_trained))
        rows = self.first(100, lambda block: block.filter(unseen).sort_by("row"))
        entries = rows.select(["word", "definition", "text"]).to_pylist()
        samples = list({entry["word"]: entry for entry in entries}.values())[:SAMPLES]
        words = [sample["word"] for sample in samples]
        for sample in samples:
            if sample["text"] and len(words) > 1:
                base, network = self.model.method.network.vocabulary, self.model.network
                scores = self.model.scores(network, [sample["text"]], [words], context=base)
                shares = softmax(scores[0].astype(float))
                sample |= {"choice": words[shares.argmax()], "probability": float(shares.max())}
        return samples
