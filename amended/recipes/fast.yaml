# builtin:fast@2: the same for the smallest MiniLM, whose heads start untrained.
extends: tagger
train:
  start: null
  language_models: []
  backbone: sentence-transformers/all-MiniLM-L6-v2
  tagging:
    max_mentions: 9000
    more_sets:
      - glossary: data/training/wiktionary.tsv
        examples: data/training/wiktionary.jsonl
        max_mentions: 6000
      - {glossary: wordnet-database, examples: data/training/masc.jsonl, max_mentions: 2000}
      - {glossary: wordnet-database, corpus: data/training/wikipedia.jsonl, max_mentions: 8000}
    layers: [2, 4, 5, 6]
    learnt_share: 1
    topic_share: 0.25
  learning_rate: 4.0e-4
