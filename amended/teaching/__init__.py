"""New words for a causal language model."""
