"""Sentences whose senses are known, because each draws its other words from one topic."""

import random
import zlib

import numpy as np

TOPICS = {
    "money": ["loan", "cash", "credit", "deposit", "teller", "interest"],
    "river": ["water", "mud", "reeds", "stream", "fishing", "shore"],
    "flight": ["wing", "pilot", "turn", "altitude", "glider", "rudder"],
    "pets": ["fur", "whiskers", "paws", "tail", "milk", "basket"],
}
DIMENSION = 32


def sentences(word, seed=0, **counts):
    """`sentences("bank", money=20, river=5)`."""
    chance = random.Random(seed)
    # In letters, because sentences that differ only in their numbers count as one.
    spelt = str.maketrans("0123456789", "bcdfghjklm")
    return [
        f"The {word} had {' and '.join(chance.sample(TOPICS[topic], 3))} on day "
        + f"{seed}x{number}.".translate(spelt)
        for topic, count in counts.items()
        for number in range(count)
    ]


def topic_of(text):
    words = set(text.lower().replace(".", "").split())
    return next((name for name, own in TOPICS.items() if words & set(own)), None)


def vectors_of(texts):
    """Near the axis of the text's topic; a text with no topic points away from them all."""
    vectors = []
    for text in (each if isinstance(each, str) else each[0] for each in texts):
        vector = 0.12 * np.random.default_rng(zlib.crc32(text.encode())).normal(size=DIMENSION)
        if topic := topic_of(text):
            vector[list(TOPICS).index(topic)] += 1
        else:
            vector[: len(TOPICS)] -= 0.3
        vectors.append(vector / np.linalg.norm(vector))
    return np.array(vectors, np.float32).reshape(-1, DIMENSION)
