"""What runs a layer on shards. It knows the kinds of layer, but no layer itself, and nothing of Prefect.

Start at `stream`, which takes a crawl drop through a list of layers. `runner` runs their jobs, `filtering` is the job
of a filter, and `isolation` watches over the worker that does it.

A global step has each shard write sorted 64-bit keys. A partition is a range of keys, and maps only that range of each
file, so no task holds the corpus. These tasks are the exceptions, and grow with the documents of one crawl drop: the
two that link and resolve `near`, those that index and resolve `semantic`, and those that take a quantile or plan a mix.
A run's own bookkeeping grows with the files and shards of all crawl drops.

Each partition opens every shard of its crawl drop, and indexes that have been merged stay in the store.
"""
