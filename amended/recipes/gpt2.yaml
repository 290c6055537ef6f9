# The generator of builtin:gpt2, trained on WordNet's examples and on no slang.
version: 1
inputs:
  dictionary: wordnet-examples
teach:
  method: generator
  add_words: false
  # WordNet's examples are short and formal, so what they teach is only half of an output vector.
  word_map_share: 0.5
  split: {validation_share: 0.03, test_share: 0}
  training: {max_steps: 200}
