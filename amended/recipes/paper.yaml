# AMenDeD's default configuration (Gajbhiye et al., 2024): four BERT-large encoders, on GPUs.
version: 1
inputs:
  corpus: wikipedia
  concepts: paper-vocabulary
  pairs: [conceptnet, chatgpt]
  definitions: [wordnet, wordnet-codwoe]
mine: {per_concept: 100, max_words: 32, inflections: false}
train:
  backbone: google-bert/bert-large-uncased
  loss: infonce
  temperature: 0.05
  negatives: batch
  batch_size: 32
  learning_rate: 2.0e-6
  # The authors' code warms up for 2 of the 100 epochs. With the paper's 20%, early stopping would
  # usually come before the peak.
  warmup_share: 0.02
  epochs: 100
  patience: 3
  validation_share: 0.1
embed: {}
concepts: {strategy: nearest, k: 5, drop_idiosyncratic: true}
evaluate: {coda21: coda21, wic_tsv: wic-tsv}
