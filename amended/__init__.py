"""Models of word meaning from words, definitions and a corpus."""
