# The report's seven methods beside `token-mean`, at a scale that two cores finish in half an hour.
# It shows that each one runs and what it does to the model; `slang-paper` has the published scale.
version: 1
inputs:
  dictionary: urban
teach:
  method: token-mean
  max_words: 250
  split: {validation_share: 0.1, test_share: 0.55}
  training: {epochs: 1, batch_size: 16}
evaluate:
  cloze: {data: urban, questions: 100}
variants:
  noise: {teach: {method: noise}}
  gaussian: {teach: {method: gaussian}}
  noise-tuned: {teach: {method: noise-tuned}}
  gaussian-tuned: {teach: {method: gaussian-tuned}}
  adapters: {teach: {method: adapters}}
  # About one word in ten is a token of GPT-2's already, and only those can train this method.
  predictor: {teach: {method: predictor, max_words: 2500, add_words: false}}
  in-context: {teach: {method: in-context, add_words: false}}
