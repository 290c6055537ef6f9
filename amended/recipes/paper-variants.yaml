# The rows of AMenDeD's Table 1, at a scale that two cores finish in minutes. This recipe is the
# first row. Extend it with a larger backbone and more rows to compare them in earnest.
version: 1
inputs:
  pairs: [conceptnet, chatgpt]
  mentions: [wikipedia-mentions]
  definitions: [wordnet-codwoe]
  exclude: [coda21, wic-tsv]
train:
  backbone: sentence-transformers/all-MiniLM-L6-v2
  trained_layers: 2
  dropout: false
  epochs: 1
  batch_size: 64
  learning_rate: 5.0e-4
  validation_share: 0.02
  names: {max_rows: 2000}
  mentions: {max_rows: 2000}
  definitions: {max_rows: 2000}
evaluate: {coda21: coda21, wic_tsv: wic-tsv}
variants:
  three-pair-sets: {inputs: {pairs: [concept-graph, conceptnet, chatgpt]}}
  bce: {train: {loss: bce}}
  joint: {train: {joint: true}}
  joint-bce: {train: {joint: true, loss: bce}}
  dictionary-examples: {inputs: {mentions: [wordnet-examples]}}
  both-mention-sets: {inputs: {mentions: [wordnet-examples, wikipedia-mentions]}}
