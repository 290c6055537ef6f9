"""For a Ray Data pipeline of your own. docs/guides/clusters.md has an example."""

from amended.pipeline.own_pipelines import TagBatches, read_corpus

__all__ = ["TagBatches", "read_corpus"]
