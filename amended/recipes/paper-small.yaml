# AMenDeD's three phases with its own backbone and a sample of the data, sized for two cores.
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
  backbone: google-bert/bert-large-uncased
  trained_layers: 2
  dropout: false
  epochs: 1
  batch_size: 64
  learning_rate: 3.0e-4
  validation_share: 0.02
  names: {max_rows: 9000, batch_size: 96, learning_rate: 2.0e-4}
  # Pretraining was this very task, on far more text. A high rate loses more than it teaches.
  mentions: {max_rows: 4000, learning_rate: 2.0e-5}
  definitions: {max_rows: 13000}
embed: {properties: 1000}
concepts: {strategy: mean}
evaluate: {coda21: coda21, wic_tsv: wic-tsv}
