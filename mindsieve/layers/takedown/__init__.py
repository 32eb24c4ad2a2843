"""The stage of a run that enforces takedowns: it drops the removed documents and their copies from each crawl drop.

Start at `layer`. The `remove` command, which records a takedown and finishes an erasure, is in `mindsieve.takedown`.
"""
