"""A folder for each layer. Start at its `layer.py`. `mindsieve/pipeline.py` lists them in order.

A layer imports no other layer. They meet only in stored columns, and the code that two of them need lives below them.
"""
