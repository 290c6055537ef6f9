"""Training a concept space, as in AMenDeD's section 3."""
