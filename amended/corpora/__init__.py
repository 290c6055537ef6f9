"""Corpora, divided into shards and read as documents."""
