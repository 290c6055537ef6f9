# The same for builtin:fast, whose cosines run higher.
extends: tagger-weights
train:
  start: builtin:fast@1
  weighing: {same_meaning: 0.7, other_use_worth: 0.9}
