"""Reads a workspace back. Nothing here imports Prefect or takes the lock."""
