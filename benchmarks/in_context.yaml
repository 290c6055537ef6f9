# The report's `in-context` for one epoch, on a fifth of its 15,000 training words. Half its batch size
# gives twice the steps from them.
#   amended run benchmarks/in_context.yaml --data data
version: 1
inputs:
  dictionary: urban
teach:
  method: in-context
  max_words: 3000
  add_words: false
  split: {validation_share: 0.03, test_share: 0.05}
  training: {epochs: 1, batch_size: 16, learning_rate: 1.0e-4, warmup_share: 0.05, max_gradient_norm: 1}
evaluate:
  cloze: {data: urban, questions: 1000}
