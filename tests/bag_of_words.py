"""A stand-in for a concept space whose similarities a test can predict: shared words."""

import re
import zlib

import numpy as np

from amended.encoders.layout import Calibration, Weights
from amended.encoders.mentions import as_mentions

STOP_WORDS = {"a", "an", "the", "of", "to", "in", "by", "at", "we", "it", "is", "was"}


class BagOfWords:
    dimension, version, precision = 2048, "bag of words", "float32"
    calibration = Calibration(temperature=0.05, none_similarity=-0.1, example_similarity=0.1)

    def encode_mentions(self, mentions):
        rows = as_mentions(mentions)
        return self.encode_definitions([m.text[: m.start] + m.text[m.end :] for m in rows])

    def encode_definitions(self, definitions, headwords=None, related=None):
        vectors = np.zeros((len(definitions), self.dimension), np.float32)
        for vector, text in zip(vectors, definitions, strict=True):
            for word in set(re.findall(r"\w+", text.lower())) - STOP_WORDS:
                vector[zlib.crc32(word.encode()) % self.dimension] = 1
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1)

    def topics(self, vectors):
        return vectors[:, :0]

    def parts_of_speech(self, mentions):
        return None


class Reader(BagOfWords):
    """The same, with weights that use a dictionary and documents. Any other weight is 0."""

    def __init__(self, clearing=None, **fitting):
        fitting = {"always": 1} | fitting
        weights = Weights(
            choosing={"definition": 20}, fitting=fitting, clearing=clearing or {}, same_meaning=0.6
        )
        self.calibration = Calibration(temperature=0.05, weights=weights)

    def glance(self, mentions):
        return self.encode_definitions([mention.text for mention in mentions])

    def senses(self, vectors):
        return vectors

    subjects = senses
