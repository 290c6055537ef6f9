"""A backbone's states at words that it can see. One pass serves every word of a sentence."""

import bisect
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from amended.encoders.backbone import Backbone
from amended.encoders.batching import TOKENS_PER_BATCH, Batch, by_length, reordered, to_device
from amended.encoders.prompts import Tokens
from amended.errors import InputError
from amended.hardware import halving
from amended.private_torch import onednn_layers
from amended.text.mentions import Mention

MAX_RELATED = 4


class SpanReader:
    """Reads the mean state of a span's tokens in some layers, and that of its whole sentence."""

    def __init__(self, backbone: Backbone, layers: Sequence[int], max_tokens: int) -> None:
        self.backbone, self.layers, config = backbone, layers, backbone.model.config
        self.shape = (len(layers) + 1, config.hidden_size)
        self._tokenizer = backbone.prompter.tokenizer
        self._frame = self._tokenizer.encode("").ids
        self._room = min(max_tokens, backbone.tokenizer.model_max_length) - len(self._frame)
        if not all(0 <= layer <= config.num_hidden_layers for layer in layers):
            raise InputError(
                f"{config.name_or_path} has the layers 0 to {config.num_hidden_layers}, so it "
                f"cannot be read at {list(layers)}."
            )

    @torch.no_grad()
    def read(self, mentions: Sequence[Mention]) -> Tensor:
        """(mentions, layers + 1, hidden) in float32; the sentence comes last."""
        with onednn_layers(self.backbone.model.device, self.backbone.model.dtype):
            return self.read_for_training(mentions)

    def read_for_training(self, mentions: Sequence[Mention]) -> Tensor:
        """The same, with gradients."""
        windows, device = list(self._windows(mentions).items()), self.backbone.model.device
        lengths, readouts, order = [len(ids) for ids, _ in windows], [], []
        for numbers in by_length(lengths, TOKENS_PER_BATCH[device.type]):
            some = [windows[number] for number in numbers]
            order += [row for _, spans in some for row, _, _ in spans]
            readouts += halving(self._read_batch, some)
        return reordered(torch.cat(readouts), np.array(order))

    def _read_batch(self, windows: Sequence[tuple[Sequence[int], list[tuple]]]) -> Tensor:
        prompts, spans = zip(*windows, strict=True)
        device = self.backbone.model.device
        batch = Batch.of([Tokens(list(ids), 0) for ids in prompts], device)
        starts = np.cumsum([0, *map(len, prompts)])
        owners = np.arange(len(spans)).repeat(list(map(len, spans)))
        words = [starts[n] + np.arange(*span[1:]) for n, own in enumerate(spans) for span in own]
        firsts = np.cumsum([0, *map(len, words[:-1])])
        tokens, offsets = to_device(np.concatenate(words), device), to_device(firsts, device)
        every, at_words = torch.arange(len(tokens), device=device), {}
        for layer, states in enumerate(self.backbone.layer_states(batch)):
            if layer in self.layers:
                at_words[layer] = functional.embedding_bag(every, states[tokens].float(), offsets)
        sentences = batch.pad(states.float()).sum(dim=1) / batch.present.sum(dim=1)[:, None]
        parts = [*(at_words[layer] for layer in self.layers), sentences[to_device(owners, device)]]
        return torch.stack(parts, dim=1)

    def _windows(self, mentions: Sequence[Mention]) -> dict[tuple[int, ...], list[tuple]]:
        """Each distinct prompt, with the row and the token range of every mention in it."""
        texts = list(dict.fromkeys(mention.text for mention in mentions))
        encodings = self._tokenizer.encode_batch(texts, add_special_tokens=False)
        tokens = {
            text: (each.ids, [start for start, _ in each.offsets], [end for _, end in each.offsets])
            for text, each in zip(texts, encodings, strict=True)
        }
        windows, step = defaultdict(list), self._room // 2
        for row, mention in enumerate(mentions):
            ids, starts, ends = tokens[mention.text]
            first = bisect.bisect_right(ends, mention.start)
            stop = bisect.bisect_left(starts, mention.end)
            # A long text is read in overlapping windows, each for the words near its middle.
            low = max(min((first - step // 2) // step * step, len(ids) - self._room), 0)
            window = ids[low : low + self._room]
            # A span of characters that the tokenizer drops is read at the next token.
            stop = max(min(stop - low, len(window)), first - low + 1)
            prompt = (*self._frame[:1], *window, *self._frame[1:])
            windows[prompt].append((row, first - low + 1, stop + 1))
        return windows


def entry(definition: str, headword: str | None = None, related: Sequence[str] = ()) -> Mention:
    """A definition as a dictionary prints it, with its headword as the span."""
    word = (headword or "").strip() or "something"
    return Mention(f"{', '.join([word, *related[:MAX_RELATED]])}: {definition}", 0, len(word))
