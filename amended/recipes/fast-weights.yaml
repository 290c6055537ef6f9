# The same for builtin:fast.
extends: tagger-weights
train:
  start: builtin:fast@2

