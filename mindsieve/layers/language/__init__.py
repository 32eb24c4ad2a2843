"""The `language` layer: labels each document's language and domain, and drops the languages that are not wanted.

Start with `layer`. `detection` computes the language columns, and `domains` the domain.
"""
