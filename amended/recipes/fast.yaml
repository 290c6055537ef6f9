# The heads of builtin:fast: one small sentence encoder, which reads each sentence once.
version: 1
inputs:
  exclude: [wic-tsv]
train:
  backbone: sentence-transformers/all-MiniLM-L12-v2
  tagging:
    glossary: wordnet-database
    examples: semcor
    max_rows: 196037  # The two parts of SemCor in which every content word is tagged.
    learnt_share: 0.7
  epochs: 3
  validation_share: 0.04
  batch_size: 384
  learning_rate: 1.5e-3
  warmup_share: 0.05
  weight_decay: 0.05
  temperature: 0.06
