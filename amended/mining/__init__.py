"""From documents to a sample of mentions."""
