"""What a model makes of a dictionary's words before it is taught them."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from amended.teaching.asking import UNDERSTOOD_SHARE, explanations, familiarity
from amended.teaching.model import load_language_model
from amended.teaching.network import Network
from amended.teaching.settings import TeachingSettings


@dataclass
class Review:
    """The words to leave alone, and the model's own account of some words."""

    understood: set[str] = field(default_factory=set)
    answers: dict[str, str] = field(default_factory=dict)


class Reviewer:
    """Holds the model as it is before the lesson."""

    def __init__(self, settings: TeachingSettings) -> None:
        self.replace = settings.replace
        self.network = (
            load_language_model(settings.model).network
            if settings.model
            else Network.read(settings.backbone)
        )

    def __call__(self, words: Mapping[str, str], with_answers: bool) -> Review:
        review, has = Review(), self.network.vocabulary.has
        if not self.replace:
            words = {word: definition for word, definition in words.items() if not has(word)}
            shares = zip(words, familiarity(self.network, words), strict=True)
            review.understood = {word for word, share in shares if share >= UNDERSTOOD_SHARE}
        if with_answers:
            review.answers = dict(zip(words, explanations(self.network, list(words)), strict=True))
        return review
