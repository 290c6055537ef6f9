# Three frozen backbones under linear heads, which learn to tell a word's senses apart.
# For a GPU, name larger backbones and set train.senses.max_rows to null.
version: 1
inputs:
  mentions: [wordnet-examples, oxford-examples]
  exclude: [coda21, wic-tsv]
train:
  readout: substitutes
  backbone: sentence-transformers/all-mpnet-base-v2
  language_models: [answerdotai/ModernBERT-base, google-bert/bert-base-uncased]
  mentions: {epochs: 0}
  senses: {max_rows: 18000, epochs: 3, batch_size: 256, learning_rate: 3.0e-4}
  validation_share: 0.08
evaluate: {coda21: coda21, wic_tsv: wic-tsv, sense_choice: oxford-examples}
