"""Reads a workspace back, for `docs`, `why`, `stats`, `status`, `verify` and the Python API.

Start with `corpus`, which gives the documents with their scores and decisions. Nothing here imports Prefect, and only
`verify --discard` writes.
"""
