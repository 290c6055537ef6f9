# The same for builtin:multilingual, on the sets of tagger-weights less WordNet's and the acronyms.
version: 1
train:
  start: builtin:multilingual@2
  weighing:
    same_meaning: 0.54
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
      - {folder: data/sets/words, worth: 0.3, other_use_worth: 0.2, one_sense_at_a_time: true}
      - {folder: data/sets/coarse, one_sense_at_a_time: true}
