"""The `decontaminate` layer: drops the documents that share an n-gram with an evaluation set.

Start with `layer`. `items` takes the sets' records apart, `item_ngrams` chooses the n-grams to look for, and
`ngram_index` searches documents for them.
"""
