"""The `rules` layer: heuristic filters, whose values are measured once so that their limits can change at no cost.

Start with `layer`, which lists the built-in rules, and `values`, which measures them. `block_lists` and `custom` apply
the user's own lists and functions, and `published` has the Gopher, C4 and FineWeb rules.
"""
