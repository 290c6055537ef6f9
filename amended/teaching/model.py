"""A causal language model that learns words from their definitions."""

import os
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import save_file
from transformers import AutoModelForCausalLM

from amended.encoders.builtin import GPT2_BACKBONES
from amended.encoders.models import ModelReference
from amended.errors import InputError
from amended.pretrained import load_model
from amended.storage import uris
from amended.storage.manifest import MANIFEST
from amended.teaching import builtin
from amended.teaching.card import FILE, FORMAT_VERSION, ModelCard
from amended.teaching.checks import check_text, checked_definitions, listed
from amended.teaching.generation import Completion, complete
from amended.teaching.likelihood import answer
from amended.teaching.methods import ENCODER, WEIGHTS, Method, load_weights, method_named
from amended.teaching.network import Network, Vectors, tables_of
from amended.teaching.questions import Cloze, after_definition, listed_prompt, with_tokens
from amended.teaching.senses import Marker, is_sense
from amended.teaching.settings import Mode, TeachingSettings
from amended.teaching.vocabulary import Vocabulary

BASE_TOKENIZER, ADAPTERS, SEEN = "base-tokenizer", "adapters.safetensors", "seen.safetensors"


class LanguageModel:
    """A causal language model that learns words; get one from `load_language_model`.

    Calls from several threads do not affect each other.

    >>> model = amended.load_language_model("builtin:gpt2")
    >>> model.learn({"glorp": "to eat soup noisily", "zindle": "to walk slowly in the rain"})
    >>> glorp, zindle = model.score("Don't ___ your soup.", ["glorp", "zindle"])
    >>> glorp > zindle
    True
    """

    def __init__(self, method: Method, card: ModelCard) -> None:
        self.method, self.card = method.to(method.network.device).eval(), card
        self.network = method.network
        """The model with the learnt words. Learning replaces it by a copy, and never changes it."""
        self.seen = np.zeros(0, np.int64)
        """Digests of the words and examples that training saw, which `evaluate` avoids."""
        self._marker = Marker(self.network.vocabulary)

    @property
    def words(self) -> dict[str, str]:
        """The learnt words, with their definitions less the word itself."""
        return dict(self.network.vocabulary.words)

    def learn(self, words: Mapping[str, str], *, replace: bool = False) -> None:
        """Add words from their definitions. If one is refused, none is added.

        A word that has meanings already, such as `fork`, keeps them and gains a sense.

        Args:
            words: Each word or phrase, with its definition.
            replace: Redefine a word that is learnt, and do not refuse it. Any other word then
                loses the meanings that it had.
        """
        words, vocabulary = checked_definitions(words), self.network.vocabulary
        if not replace and (learnt := [word for word in words if vocabulary.find(word)]):
            raise InputError(
                f"The model has learnt {listed(learnt)} already. Pass replace=True to redefine."
            )
        senses = [word for word in words if is_sense(word, vocabulary, replace)]
        self.network = self.method.learn(words, self.network).respelt(words, senses)

    def mark(self, text: str, network: Network | None = None) -> str:
        """The text with a dagger after each known word that is used in its taught sense.

        `score` and `generate` do this themselves. Plain transformers needs it done.
        """
        check_text(text, "The text")
        return self.marker(text, (network or self.network).vocabulary)

    @property
    def marker(self) -> Marker:
        """For the words that are learnt by now."""
        if self._marker.vocabulary is not self.network.vocabulary:
            self._marker = Marker(self.network.vocabulary)
        return self._marker

    def score(
        self, text: str, words: Sequence[str] | Mapping[str, str], *, mode: Mode = "token"
    ) -> list[float]:
        """The log-likelihood of the text with each word in its `___`; higher fits better.

        Args:
            text: A text with a blank, such as `Don't ___ your soup.`
            words: Learnt words, or words with definitions that hold for this call only.
            mode: With `prompt`, the model reads each word's definition before the text.
        """
        check_text(text, "The text")
        if isinstance(words, str):
            raise InputError(f"Expected a list of words, such as [{words!r}].")
        network = self.for_call(words if isinstance(words, Mapping) else None)
        choices = []
        for word in words:
            check_text(word, "A word")
            if (given := network.vocabulary.find(" ".join(word.split()))) is None:
                raise InputError(f"{word!r} has not been learnt. Give its definition to `learn`.")
            choices.append(given)
        return self.scores(network, [text], [choices], mode)[0].tolist() if choices else []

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
        """The text that follows the prompt, with token counts.

        Args:
            prompt: The text to continue, as it stands. No chat template is applied.
            words: Words with definitions that hold for this call only.
            max_tokens: The most tokens to write.
            temperature: At 0, the likeliest token is always taken.
            top_p: Only the likeliest tokens, with this much probability together, are sampled.
            seed: Makes the sampling repeatable.
            stop: The text ends before the first of these.
        """
        check_text(prompt, "The prompt")
        stops = [stop] if isinstance(stop, str) else list(stop)
        network = self.for_call(words)
        prompt = self.mark(prompt, network)
        return complete(network, prompt, max_tokens, temperature, top_p, seed, stops)

    def save(self, uri: str | os.PathLike[str]) -> None:
        """Write a folder that plain transformers opens too. It replaces only a language model."""
        uri = uris.resolve(uri)
        if uris.list_files(uri) and not uris.exists(uris.join(uri, WEIGHTS)):
            raise InputError(f"{uri} already holds other files. Save to a new folder.")
        with tempfile.TemporaryDirectory() as folder:
            self.write(Path(folder))
            # Deleted, not overwritten: a loaded model may still map the old weights into memory.
            for name in (FILE, MANIFEST, ADAPTERS, *(path.name for path in Path(folder).iterdir())):
                uris.delete(uris.join(uri, name))
            card = Path(folder, FILE).read_bytes()
            Path(folder, FILE).unlink()
            uris.copy_folder(folder, uri)
            uris.write_bytes(uris.join(uri, FILE), card)  # Last, since it marks a whole model.

    def write(self, folder: Path) -> None:
        """`save`, to an empty local folder."""
        network = self.network
        network.save(folder)
        self.method.network.vocabulary.standalone().save_pretrained(folder / BASE_TOKENIZER)
        self.method.save(folder)
        save_file({"digests": self.seen}, folder / SEEN)
        vocabulary = network.vocabulary
        card = self.card.model_copy(update={"format_version": FORMAT_VERSION})
        card.words, card.inflections = vocabulary.words, vocabulary.inflections
        card.senses = sorted(vocabulary.senses)
        (folder / FILE).write_text(card.model_dump_json(indent=2), encoding="utf-8")

    def for_call(self, words: Mapping[str, str] | None) -> Network:
        """The network with some more words, which the model itself does not keep."""
        return self.method.teach(checked_definitions({} if words is None else words), self.network)

    def scores(
        self,
        network: Network,
        texts: Sequence[str],
        choices: Sequence[Sequence[str]],
        mode: Mode = "token",
        context: Vocabulary | None = None,
    ) -> np.ndarray:
        """`score` for many texts, as (texts, choices). `context`, if given, tokenises the texts."""
        if mode not in ("token", "prompt"):
            raise InputError(f"mode must be 'token' or 'prompt', not {mode!r}.")
        vocabulary, questions = network.vocabulary, []
        for text, words in zip(texts, choices, strict=True):
            cloze = Cloze.of(text if context else self.mark(text, network), context or vocabulary)
            if mode == "token":
                questions.append(with_tokens(vocabulary, cloze, words))
            elif self.card.method == "in-context":
                entries = [(word, vocabulary.words[word]) for word in words]
                questions.append(listed_prompt(vocabulary, text, entries))
                network = self.method.network  # It was tuned with no new tokens.
            else:
                questions += [after_definition(vocabulary, cloze, word) for word in words]
        return answer(network, questions).view(len(texts), -1).numpy()


def load_language_model(model: str | os.PathLike[str]) -> LanguageModel:
    """Open a language model that can learn words.

    Args:
        model: What `amended teach` wrote, as a folder, an s3:// URI or `models:/NAME@ALIAS`; or
            `builtin:gpt2`, which has no new word yet.

    >>> amended.load_language_model("builtin:gpt2").words
    {}
    """
    reference = ModelReference.pin(model)
    folder = builtin.taught_folder(reference)
    card, base = ModelCard.read(folder), Vocabulary.read(str(folder / BASE_TOKENIZER))
    source = GPT2_BACKBONES[0] if reference.is_builtin_gpt2 else (str(folder),)
    weights = load_model(AutoModelForCausalLM, *source)
    vocabulary = base.with_words(card.words, card.inflections, card.senses)
    new = [table.detach()[base.base_size :].clone() for table in tables_of(weights)]
    if len(new[0]) != len(vocabulary.forms):
        raise InputError(f"{folder}: the weights do not match the words in {FILE}.")
    network = Network(weights, base)
    reduction = card.model_dump(include={"adapter_reduction"}, exclude_none=True)
    settings = TeachingSettings(method=card.method, encoder=str(folder / ENCODER), **reduction)
    taught = LanguageModel(method_named(card.method)(network, settings), card)
    taught.method.requires_grad_(False).restore(folder)
    taught.network = network.with_rows(Vectors(*(t.to(network.device) for t in new)), vocabulary)
    taught.seen = load_weights(folder / SEEN)["digests"].numpy()
    return taught
