"""Text processing that several layers share. Texts are Arrow arrays, and the inner loops are numba kernels.

Start with `units`, which splits text into the words that most layers count, and with `draft`, on which cleaning and
masking search and edit. `kernel` is the decorator that compiles the loops.
"""
