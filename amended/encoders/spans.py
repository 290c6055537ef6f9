"""A frozen backbone's states at words that it can see. One pass serves every word of a sentence."""

import bisect
from collections import defaultdict
from collections.abc import Sequence

import torch
from tokenizers import Tokenizer
from torch import Tensor

from amended.data.records import Mention
from amended.encoders.backbone import Backbone
from amended.encoders.batching import by_length
from amended.errors import InputError
from amended.hardware import attention_kernels
from amended.private_torch import onednn_layers

MAX_RELATED = 4
# These batches are padded, which on a processor costs more than small batches do.
TOKENS_PER_BATCH = {"cpu": 384, "cuda": 65536}


class SpanReader:
    """Reads the mean state of a span's tokens in some layers, and that of its whole sentence."""

    def __init__(self, backbone: Backbone, layers: Sequence[int], max_tokens: int) -> None:
        self.model, self.layers = backbone.model.base_model, layers
        self.shape = (len(layers) + 1, self.model.config.hidden_size)
        self._tokenizer = Tokenizer.from_str(backbone.tokenizer.backend_tokenizer.to_str())
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        self._tokenizer.encode_special_tokens = True
        self._frame = self._tokenizer.encode("").ids
        self._padding = backbone.tokenizer.pad_token_id or 0
        self._room = min(max_tokens, backbone.tokenizer.model_max_length) - len(self._frame)
        config = self.model.config
        if not all(0 <= layer <= config.num_hidden_layers for layer in layers):
            raise InputError(
                f"{config.name_or_path} has the layers 0 to {config.num_hidden_layers}, so it "
                f"cannot be read at {list(layers)}."
            )
        self.identity = backbone.identity and f"spans {backbone.identity} {layers} {max_tokens}"

    @torch.no_grad()
    def read(self, mentions: Sequence[Mention]) -> Tensor:
        """(mentions, layers + 1, hidden) in float32; the sentence comes last."""
        windows = self._windows(mentions)
        prompts, device = list(windows), self.model.device
        readouts = torch.empty(len(mentions), *self.shape, device=device)
        for batch in by_length(list(map(len, prompts)), TOKENS_PER_BATCH[device.type]):
            lengths = torch.tensor([len(prompts[each]) for each in batch], device=device)
            width = len(prompts[batch[0]])
            ids = [
                prompts[each] + (self._padding,) * (width - len(prompts[each])) for each in batch
            ]
            present = torch.arange(width, device=device) < lengths[:, None]
            with onednn_layers(device, self.model.dtype), attention_kernels():
                states = self.model(
                    input_ids=torch.tensor(ids, device=device),
                    attention_mask=present.long(),
                    output_hidden_states=True,
                ).hidden_states
            spans = [
                (at, *span) for at, each in enumerate(batch) for span in windows[prompts[each]]
            ]
            owners, rows, firsts, stops = torch.tensor(spans, device=device).T
            for place, layer in enumerate(self.layers):
                totals = states[layer].float().cumsum(dim=1)  # No span starts at the frame's 0.
                within = totals[owners, stops - 1] - totals[owners, firsts - 1]
                readouts[rows, place] = within / (stops - firsts)[:, None]
            sentences = (states[-1].float() * present[..., None]).sum(dim=1) / lengths[:, None]
            readouts[rows, -1] = sentences[owners]
        return readouts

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
