# The weights by which builtin:tagger combines its evidence. docs/reference/tagger-models.md says how to build
# the sets. They ship as `calibration.weights` in the amended.json of amended/encoders/heads/tagger-2.
version: 1
train:
  start: builtin:tagger@2
  weighing:
    same_meaning: 0.68
    sets:
      - folder: data/sets/django
      - folder: data/sets/gimp
      - folder: data/sets/gnucash
      - folder: data/sets/lilypond
      - folder: data/sets/postgresql
      - folder: data/sets/sklearn
      - folder: data/sets/off-topic-lilypond
      - folder: data/sets/off-topic-postgresql
      - folder: data/sets/off-topic-sklearn
      # Other uses were sought out for this set, so it has more than a glossary of all senses meets.
      - {folder: data/sets/words, worth: 0.3, other_use_worth: 0.2, one_sense_at_a_time: true}
      - {folder: data/sets/coarse, one_sense_at_a_time: true}
      - {folder: data/sets/semeval, worth: 0.3, variants: false}
      - {folder: data/sets/acronyms, worth: 0.3, variants: false}
