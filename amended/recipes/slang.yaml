# Trains a generator of token vectors for GPT-2 on Urban Dictionary entries.
version: 1
inputs:
  dictionary: urban
teach:
  method: generator
  # The result is ready to learn your words. It keeps none of these: they would swamp ordinary text.
  add_words: false
evaluate:
  cloze: {data: urban}
