"""Perplexity, from a bigram model per language."""
