"""The glossary, labels, the scorer and the tagger."""
