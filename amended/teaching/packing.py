"""A trained generator as one file that is small enough to ship, and back."""

from pathlib import Path

import torch
from safetensors.torch import save_file

from amended.encoders.backbone import Backbone
from amended.teaching.card import FILE, ModelCard
from amended.teaching.methods import ENCODER, WEIGHTS, load_weights
from amended.teaching.methods.generator import Generator
from amended.teaching.model import BASE_TOKENIZER, SEEN
from amended.teaching.network import Network
from amended.teaching.settings import MAX_DEFINITION_TOKENS, TeachingSettings

# The model writes its ordinary text again in seconds.
LEFT_OUT = "ordinary_states", "log_normalisers"
# Single vectors stay exact: GPT-2's states have dimensions so large that rounding would show.
HALVED_FROM = 10_000


def pack(folder: Path, file: Path) -> None:
    """Write the generator of a taught model's folder, and the digests of what it was trained on."""
    weights = {
        name: each.half() if each.numel() >= HALVED_FROM else each
        for name, each in load_weights(folder / WEIGHTS).items()
        if name not in LEFT_OUT
    }
    save_file(weights | {"seen": load_weights(folder / SEEN)["digests"]}, file)


def unpack(
    file: Path, backbone: tuple[str, str], encoder: tuple[str, str], folder: Path, kind_share: float
) -> None:
    """Fill a folder with all but the backbone's weights. Both models have a name and a revision."""
    Backbone.load(encoder[0], torch.float32, MAX_DEFINITION_TOKENS, encoder[1]).save(
        folder / ENCODER
    )
    network, weights = Network.read(*backbone), load_weights(file)
    save_file({"digests": weights.pop("seen")}, folder / SEEN)
    generator = Generator(network, TeachingSettings(encoder=str(folder / ENCODER)))
    generator.to(network.device).load_state_dict(weights, strict=False)
    generator.kind_share.fill_(kind_share)
    generator.ordinary_states.copy_(generator.ordinary.states)
    generator.log_normalisers.copy_(generator.ordinary.log_normalisers)
    save_file(generator.own_weights(), folder / WEIGHTS)
    network.vocabulary.standalone().save_pretrained(folder / BASE_TOKENIZER)
    (folder / FILE).write_text(ModelCard(method="generator").model_dump_json(), encoding="utf-8")
