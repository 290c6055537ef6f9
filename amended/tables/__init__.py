"""Readers and writers of users' tables and glossaries."""
