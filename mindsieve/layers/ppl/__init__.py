"""Perplexity, from a bigram model per language and from neural language models."""
