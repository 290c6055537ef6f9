# builtin:multilingual@2. AM2iCo's pairs of mentions are its only text that is not English. The rest
# carries over, because the sentence encoder gives translations similar states.
extends: tagger
train:
  start: builtin:multilingual@1
  language_models: []
  tagging:
    max_mentions: 4500
    more_sets:
      - glossary: data/training/wiktionary.tsv
        examples: data/training/wiktionary.jsonl
        max_mentions: 2000
      - {glossary: wordnet-database, examples: data/training/masc.jsonl, max_mentions: 1000}
      - {glossary: wordnet-database, corpus: data/training/wikipedia.jsonl, max_mentions: 4000}
      - glossary: data/training/am2ico.tsv
        examples: data/training/am2ico.jsonl
        max_mentions: 4000
    pair_weight: 1
    topic_share: 0.25
    masked_share: 0
