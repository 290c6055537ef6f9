# builtin:tagger@2: all-mpnet-base-v2 with its last four layers tuned, and the heads of version 1
# trained further. docs/reference/tagger-models.md says how to build data/training.
version: 1
inputs:
  exclude: [wic-tsv]
train:
  start: builtin:tagger@1
  language_models: [distilbert/distilbert-base-uncased]
  tagging:
    glossary: wordnet-database
    examples: semcor
    max_rows: 196037  # The two parts of SemCor in which every content word is tagged.
    max_per_sense: 20
    max_mentions: 4500
    more_sets:
      - glossary: data/training/wiktionary.tsv
        examples: data/training/wiktionary.jsonl
        max_mentions: 4000
      - {glossary: wordnet-database, examples: data/training/masc.jsonl, max_mentions: 1000}
      - {glossary: wordnet-database, corpus: data/training/wikipedia.jsonl, max_mentions: 6000}
    learnt_share: 0.65
    window: 64
    eight_bits: true
  epochs: 1
  validation_share: 0.02
  batch_size: 32
  learning_rate: 2.0e-4
  warmup_share: 0.05
  temperature: 0.06
