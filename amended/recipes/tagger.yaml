# The heads of builtin:tagger: BERT reads beside the sentence encoder, and also guesses substitutes.
extends: fast
train:
  language_models: [google-bert/bert-base-uncased]
  tagging:
    language_model_rows: 48000  # With time to spare, or a GPU, set this to null.
  epochs: 2
  validation_share: 0.08
