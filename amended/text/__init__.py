"""Words, their forms, sentences, and the one way to find a term."""
