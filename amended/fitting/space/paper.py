"""The untrained space that AMenDeD starts from."""

import torch

from amended.encoders.assembly import MAX_TOKENS
from amended.encoders.backbone import Backbone
from amended.encoders.layout import Kind, Layout, Readout, Source, View
from amended.encoders.space import ConceptSpace

PAPER_PROMPTS: dict[Kind, str] = {
    "name": "{text} means {mask}",
    "property": "{text} means {mask}",
    "mention": "{text}",
    "definition": "{mask}: {text}",
}


def paper_space(name: str, readout: Readout = "mask") -> ConceptSpace:
    """The paper's section 3.1: a copy of the backbone for each kind of text."""
    prompts = PAPER_PROMPTS if readout == "mask" else dict.fromkeys(PAPER_PROMPTS, "{text}")
    # Each maps the same file, so on a processor a copy takes no memory until it is trained.
    copies: dict[str, Backbone] = {
        kind: Backbone.load(name, torch.float32, MAX_TOKENS) for kind in prompts
    }
    layout = Layout(
        backbones={kind: Source() for kind in prompts},
        encoders={
            kind: [View(backbone=kind, prompt=prompt, readouts={readout: 1})]
            for kind, prompt in prompts.items()
        },
        dimension=copies["name"].width(readout),
        max_tokens=MAX_TOKENS,
    )
    return ConceptSpace(layout, copies, name)
