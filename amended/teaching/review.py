"""What a model makes of a dictionary's words before it is taught them."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from amended.teaching.asking import UNDERSTOOD_SHARE, explanations, familiarity
from amended.teaching.model import load_language_model
from amended.teaching.network import Network
from amended.teaching.senses import is_sense
from amended.teaching.settings import TeachingSettings


@dataclass
class Review:
    """The words that have meanings to keep, and the model's own account of some words."""

    senses: set[str] = field(default_factory=set)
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
        vocabulary = self.network.vocabulary
        words = {w: text for w, text in words.items() if self.replace or not vocabulary.find(w)}
        review = Review({word for word in words if is_sense(word, vocabulary, self.replace)})
        if not self.replace:
            others = {word: text for word, text in words.items() if word not in review.senses}
            shares = zip(others, familiarity(self.network, others), strict=True)
            review.senses |= {word for word, share in shares if share >= UNDERSTOOD_SHARE}
        if with_answers:
            review.answers = dict(zip(words, explanations(self.network, list(words)), strict=True))
        return review
