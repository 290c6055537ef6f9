"""Concept vectors, mention selection, senses and search."""
