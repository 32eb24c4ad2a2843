"""The work of `mindsieve remove` before and after its run: `request` records a takedown, and `erasing` cleans up.

The stage that drops the documents, in that run and in every later one, is in `mindsieve.layers.takedown`.
"""
