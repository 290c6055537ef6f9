"""Tag words in text with the senses of a glossary."""
