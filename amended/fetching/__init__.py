"""Downloading the public data sets, and deriving those that have no address of their own."""
