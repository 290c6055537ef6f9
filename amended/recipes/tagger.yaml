# The heads of builtin:tagger: a larger sentence encoder, and BERT to guess substitutes.
extends: fast
train:
  backbone: sentence-transformers/all-mpnet-base-v2
  language_models: [google-bert/bert-base-uncased]
  tagging:
    learnt_share: 1
  epochs: 2
