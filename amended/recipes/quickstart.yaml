# The whole pipeline on the bundled, model-written example. It needs only the model hub.
version: 1
inputs:
  corpus: example-corpus
  concepts: example-concepts
  pairs: example-pairs
  definitions: example-glossary
  glossary: example-glossary
  dictionary: example-dictionary
mine: {per_concept: 40, max_words: 40}
train: {start: "builtin:small", epochs: 2}
teach: {method: token-mean}
embed: {}
concepts: {strategy: nearest, k: 5}
senses: {}
