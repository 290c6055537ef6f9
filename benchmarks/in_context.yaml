# The report's `in-context` on its 15,000 training words, for one epoch.
#   amended run benchmarks/in_context.yaml --data data
version: 1
inputs:
  dictionary: urban
teach:
  method: in-context
  max_words: 17000
  add_words: false
  split: {validation_share: 0.02, test_share: 0.1}
  training: {epochs: 1}
evaluate:
  cloze: {data: urban, questions: 1000}
