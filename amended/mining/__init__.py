"""A random sample of the sentences that mention each concept."""
