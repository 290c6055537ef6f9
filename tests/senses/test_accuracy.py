"""The built-in taggers on the bundled example, whose senses are model-labelled here."""

import pytest

import amended
from amended.catalogue import EXAMPLE

# The example keeps to one sense of a word within a paragraph. Each is known by how it begins.
SENSES = {
    "The river rises": "bank.river",
    "An otter lives": "bank.river",
    "We hired a canoe": "bank.river",
    "The bank on the high street": "bank.money",
    "At dusk a bat": "bat.animal",
    "The village plays cricket": "bat.sport",
    "The sheepdog": "bark.dog",
    "The oak by": "bark.tree",
    "In spring the days": "spring.season",
    "The village draws": "spring.water",
    "The clock stopped": "spring.coil",
    "A tall crane": "crane.machine",
    "The crane is": "crane.bird",
    "A grey seal": "seal.animal",
    "The town museum": "seal.stamp",
    "The pump was": "seal.gasket",
    "A mouse has been": "mouse.animal",
}


@pytest.mark.slow
@pytest.mark.parametrize(("model", "floor"), [("builtin:tagger", 0.96), ("builtin:fast", 0.96)])
def test_the_example_is_tagged_rightly(model, floor):
    paragraphs = (EXAMPLE / "corpus.txt").read_text().split("\n\n")
    tags = amended.Tagger("example-glossary", model).tag_all(paragraphs)
    are_right = [
        tag.sense_id == sense
        for paragraph, found in zip(paragraphs, tags, strict=True)
        for opening, sense in SENSES.items()
        for tag in found
        if paragraph.startswith(opening) and sense.startswith(f"{tag.concept}.")
    ]
    assert len(are_right) == 100
    assert sum(are_right) / len(are_right) >= floor


# Model-written, as are the texts.
KITCHEN = {
    "stock": ["A broth made by simmering bones or vegetables in water, the base of soups."],
    "fold": ["To mix a light ingredient gently into a heavier one with a spatula."],
    "reduction": ["A sauce that has been boiled until it is thick."],
    "proof": ["The final rise of shaped dough before it is baked."],
    "zest": ["The coloured outer peel of a citrus fruit, grated as a flavouring."],
    "dredge": ["To coat food with flour before frying it."],
}
RECIPE = (
    "Chicken in lemon sauce\n\nDredge the chicken and fry it in butter. Pour in the stock and add "
    "the zest. Simmer the pan until the reduction coats a spoon."
)
NEWS = (
    "Markets close lower\n\nThe company's stock fell by a fifth on Monday. Analysts saw no proof "
    "of fraud, but a reduction in staff is likely. Smaller firms may fold within the year."
)


@pytest.mark.slow
@pytest.mark.parametrize("model", ["builtin:tagger", "builtin:fast", "builtin:multilingual"])
def test_other_uses_are_rejected(model):
    recipe, news = amended.Tagger(KITCHEN, model).tag_all([RECIPE, NEWS])
    assert [tag.sense_id is not None for tag in recipe + news] == [True] * 4 + [False] * 4
