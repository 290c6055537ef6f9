"""Benchmarks and the run report."""
