"""Ontology completion."""
