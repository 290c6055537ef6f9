"""The terms of a corpus, and the sentences that define them."""
