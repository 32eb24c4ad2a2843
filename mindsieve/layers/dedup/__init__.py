"""The layers that remove copies: `exact`, `near`, `semantic` and `passages`.

`exact` and `near` differ only in their signatures. They share the modules here: `duplicates` is their global step,
`survivors` chooses which copy stays, and `replacements` brings a copy back when a later filter drops the one that did.
"""
