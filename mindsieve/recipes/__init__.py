"""Relates a recipe to a workspace: which recipe a call runs with, and whether its settings suit the data.

Start with `choosing`. The recipe's schema is in `config`.
"""
