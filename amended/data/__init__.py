"""Records, and one reader per outside format."""
