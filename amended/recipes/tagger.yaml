# The heads of builtin:tagger: BERT reads beside the sentence encoder, and also guesses substitutes.
extends: fast
train:
  language_models: [google-bert/bert-base-uncased]
