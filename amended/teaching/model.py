"""A causal language model that learns words from their definitions."""

import os
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor

from amended.errors import InputError
from amended.models import ModelReference
from amended.storage import uris
from amended.storage.manifest import MANIFEST
from amended.teaching import scoring
from amended.teaching.checks import check_text, checked_definitions
from amended.teaching.generation import Completion, Sampling, complete
from amended.teaching.generator import Generator
from amended.teaching.layout import FILE, Layout
from amended.teaching.lexicon import Lexicon
from amended.teaching.makers import Gaussian, Maker, Noise
from amended.teaching.network import (
    Network,
    Vectors,
    read_causal_model,
    read_vocabulary,
    tables_of,
)
from amended.teaching.predictor import Predictor
from amended.teaching.settings import Method, Mode
from amended.teaching.token_mean import TokenMean
from amended.teaching.vocabulary import Vocabulary

MAKER, BASE_TOKENIZER, ADAPTERS = "generator", "base-tokenizer", "adapters.safetensors"
SEEN = "seen.safetensors"
MAKERS: dict[Method, type[Maker]] = {
    "generator": Generator,
    "token-mean": TokenMean,
    "noise": Noise,
    "gaussian": Gaussian,
    "noise-tuned": Noise,
    "gaussian-tuned": Gaussian,
    "adapters": Gaussian,
    "predictor": Predictor,
    "in-context": Gaussian,
}


class LanguageModel:
    """Get one from `load_language_model`. Calls from several threads do not affect each other."""

    def __init__(self, network: Network, maker: Maker, layout: Layout) -> None:
        self.network, self.maker, self.layout = network.eval(), maker.eval(), layout
        self.lexicon = self.empty_lexicon()
        self.seen: frozenset[int] = frozenset()
        """Digests of the words and examples that training saw, which `evaluate` avoids."""

    @property
    def words(self) -> dict[str, str]:
        """The learnt words, with their definitions less the word itself."""
        lexicon = self.lexicon
        return dict(zip(lexicon.vocabulary.words, lexicon.definitions, strict=True))

    def learn(self, words: Mapping[str, str], *, replace: bool = False) -> None:
        """Add words from their definitions, with no training. If one is refused, none is added."""
        words = checked_definitions(words)
        if not replace and (known := [word for word in words if self.lexicon.vocabulary.has(word)]):
            listed = ", ".join(map(repr, known[:5])) + (", ..." if len(known) > 5 else "")
            raise InputError(f"The model already has {listed}. Pass replace=True to redefine.")
        self.lexicon = self.lexicon_with(words)

    def score(
        self, text: str, words: Sequence[str] | Mapping[str, str], *, mode: Mode = "token"
    ) -> list[float]:
        """The log-likelihood of the text with each word in its `___`; higher fits better.

        `words` lists learnt words, or maps words to definitions that hold for this call only.
        With `mode="prompt"` the model reads each word's definition before the text.
        """
        check_text(text, "The text")
        if isinstance(words, str):
            raise InputError(f"Expected a list of words, such as [{words!r}].")
        lexicon = self._for_call(words if isinstance(words, Mapping) else None)
        numbers = []
        for word in words:
            check_text(word, "A word")
            number = lexicon.vocabulary.number(" ".join(word.split()))
            if number is None:
                raise InputError(f"{word!r} has not been learnt. Give its definition to `learn`.")
            numbers.append(number)
        if not numbers:
            return []
        return self.scores(lexicon, lexicon.vocabulary, [text], [numbers], mode)[0].tolist()

    def generate(self, prompt: str, words: Mapping[str, str] | None = None, **sampling: Any) -> str:
        """The text that follows the prompt. It takes the same arguments as `complete`."""
        return self.complete(prompt, words, **sampling).text

    def complete(
        self,
        prompt: str,
        words: Mapping[str, str] | None = None,
        *,
        max_tokens: int = 32,
        temperature: float = 1.0,
        top_p: float = 1.0,
        seed: int | None = None,
        stop: str | Sequence[str] = (),
    ) -> Completion:
        """The text that follows the prompt, with token counts. `words` hold for this call only."""
        check_text(prompt, "The prompt")
        sampling = Sampling(max_tokens, temperature, top_p, seed, stop)
        return complete(self.network, self._for_call(words), prompt, sampling)

    def save(self, uri: str | os.PathLike[str]) -> None:
        """Write a folder that plain transformers opens too. It replaces only a language model."""
        uri = uris.resolve(uri)
        if uris.list_files(uri) and not uris.exists(uris.join(uri, MAKER)):
            raise InputError(f"{uri} already holds other files. Save to a new folder.")
        with tempfile.TemporaryDirectory() as folder:
            self.write(Path(folder))
            # Deleted, not overwritten: a loaded model may still map the old weights into memory.
            for name in (FILE, MANIFEST, ADAPTERS, *(path.name for path in Path(folder).iterdir())):
                uris.delete(uris.join(uri, name))
            layout = Path(folder, FILE).read_bytes()
            Path(folder, FILE).unlink()
            uris.copy_folder(folder, uri)
            uris.write_bytes(uris.join(uri, FILE), layout)  # Last, since it marks a whole model.

    def write(self, folder: Path) -> None:
        """`save`, to an empty local folder."""
        network, lexicon = self.network, self.lexicon
        network.save(folder, lexicon.rows)
        lexicon.vocabulary.standalone().save_pretrained(folder)
        self.maker.vocabulary.standalone().save_pretrained(folder / BASE_TOKENIZER)
        self.maker.save(folder / MAKER)
        save_file({"digests": torch.tensor(sorted(self.seen), dtype=torch.long)}, folder / SEEN)
        if network.adapters:
            save_file(network.adapters.state_dict(), folder / ADAPTERS)
        reduction = network.adapters.reduction if network.adapters else None
        update = {"words": self.words, "adapter_reduction": reduction}
        self.layout.model_copy(update=update).write(folder)

    def empty_lexicon(self) -> Lexicon:
        """The lexicon of this model before it learnt any word."""
        return Lexicon(self.maker.vocabulary, (), self.network.no_vectors(), self.maker.form_shifts)

    @torch.no_grad()
    def lexicon_with(self, words: Mapping[str, str], lexicon: Lexicon | None = None) -> Lexicon:
        """The model's lexicon, or another, with some checked words more. Neither is changed."""
        lexicon = lexicon or self.lexicon
        return lexicon.adding(words, self.maker(list(words.values()))) if words else lexicon

    def scores(
        self,
        lexicon: Lexicon,
        context: Vocabulary,
        texts: Sequence[str],
        choices: scoring.Choices,
        mode: Mode,
    ) -> Tensor:
        """`score` for many texts, which `context` tokenises, as (texts, choices)."""
        if mode not in ("token", "prompt"):
            raise InputError(f"mode must be 'token' or 'prompt', not {mode!r}.")
        clozes = [scoring.Cloze.of(text, context) for text in texts]
        if mode == "token":
            return scoring.token_scores(self.network, lexicon, clozes, choices)
        if self.layout.method == "in-context":
            return scoring.listed_scores(self.network, lexicon, texts, choices)
        return scoring.prompt_scores(self.network, lexicon, clozes, choices)

    def _for_call(self, words: Mapping[str, str] | None) -> Lexicon:
        return self.lexicon_with(checked_definitions({} if words is None else words))


def load_language_model(model: str | os.PathLike[str]) -> LanguageModel:
    """Open a taught model: a folder, an s3:// URI or `models:/NAME@ALIAS`."""
    folder = ModelReference.pin(model).folder()
    layout = Layout.read(folder)
    base = read_vocabulary(str(folder / BASE_TOKENIZER))
    weights = read_causal_model(str(folder))
    vocabulary = base.with_words(list(layout.words))
    if len(tables_of(weights).inputs) != base.base_size + len(vocabulary.forms):
        raise InputError(f"{folder}: the weights do not match the words in {FILE}.")
    rows = [vocabulary.token_ids(number)[1] for number in range(len(layout.words))]
    vectors = [table.detach()[rows] for table in tables_of(weights)]
    network = Network(weights, base.base_size)
    if layout.adapter_reduction:
        adapters = network.add_adapters(layout.adapter_reduction).requires_grad_(False)
        adapters.load_state_dict(load_file(folder / ADAPTERS))
    maker = MAKERS[layout.method].load(folder / MAKER, network, base)
    taught = LanguageModel(network, maker, layout)
    learnt = Vectors(*(table.to(network.device) for table in vectors))
    taught.lexicon = Lexicon(vocabulary, tuple(layout.words.values()), learnt, maker.form_shifts)
    taught.seen = frozenset(load_file(folder / SEEN)["digests"].tolist())
    return taught
