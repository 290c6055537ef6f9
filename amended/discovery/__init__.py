"""Finding the senses of words in their mentions, and what changed between corpora."""
