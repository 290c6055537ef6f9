# The heads of builtin:multilingual. They train on English alone, and carry over to the other
# languages because the sentence encoder gives translations similar states.
extends: fast
train:
  backbone: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
  language_models: [FacebookAI/xlm-roberta-base]
  tagging:
    learnt_share: 1
    topic_share: 0.2
    masked_share: 0.4
