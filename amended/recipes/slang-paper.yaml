# Wu and Hsu, "Adapting to Word Shifts: Teaching LLMs the Urban Dictionary", with their settings.
# Their fine-tuning runs took three hours each on a GPU. They drew from 1.2 million entries; set
# inputs.dictionary and evaluate.cloze.data to a dump of that size to match them.
version: 1
inputs:
  dictionary: urban
teach:
  method: noise
  max_words: 50000
  split: {validation_share: 0.25, test_share: 0.25}
evaluate:
  cloze: {data: urban, questions: 12500}
variants:
  gaussian: {teach: {method: gaussian}}
  noise-tuned: {teach: {method: noise-tuned}}
  gaussian-tuned: {teach: {method: gaussian-tuned}}
  adapters: {teach: {method: adapters}}
  predictor: {teach: {method: predictor, max_words: null, add_words: false}}
  # Section 4.4: 15,000 words to train on, and 6,500 questions.
  in-context:
    teach:
      method: in-context
      max_words: 30000
      add_words: false
      training: {weight_decay: 0}
    evaluate: {cloze: {questions: 6500}}
  in-context-decay:
    teach:
      method: in-context
      max_words: 30000
      add_words: false
      training: {weight_decay: 0.1}
    evaluate: {cloze: {questions: 6500}}
  in-context-clipping:
    teach:
      method: in-context
      max_words: 30000
      add_words: false
      training: {weight_decay: 0, max_gradient_norm: 1.0}
    evaluate: {cloze: {questions: 6500}}
  in-context-accumulation:
    teach:
      method: in-context
      max_words: 30000
      add_words: false
      training: {weight_decay: 0, gradient_accumulation: 2}
    evaluate: {cloze: {questions: 6500}}
