"""Reads input files into shards of even size."""
