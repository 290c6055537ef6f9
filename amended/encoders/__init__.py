"""Encoders that share one concept space."""
