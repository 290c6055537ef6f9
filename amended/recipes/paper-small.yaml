# AMenDeD's three phases with a small backbone and a sample of the data, sized for two cores.
# It follows the paper's "3D+Wiki" variant: dictionary examples as well as Wikipedia mentions.
version: 1
inputs:
  corpus: wikipedia
  concepts: paper-vocabulary
  pairs: [conceptnet, chatgpt]
  mentions: [wordnet-examples, oxford-examples]
  definitions: [wordnet-examples, oxford-examples]
  exclude: [coda21, wic-tsv]
mine: {per_concept: 2, min_words: 6, max_words: 20}
train:
  backbone: distilbert/distilbert-base-uncased
  trained_layers: 2
  dropout: false
  epochs: 1
  batch_size: 64
  learning_rate: 3.0e-4
  validation_share: 0.02
  names: {max_rows: 9000, batch_size: 96, learning_rate: 2.0e-4}
  mentions: {max_rows: 17000}
  definitions: {max_rows: 14000}
embed: {properties: 1000}
concepts: {strategy: mean}
evaluate: {coda21: coda21, wic_tsv: wic-tsv}
