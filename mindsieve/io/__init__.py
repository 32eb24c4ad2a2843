"""Reading files and hashing them, for every layer. Nothing here knows about workspaces.

Start at `readers/dispatch.py`, which turns an input file into records. `content.py` and `encoding.py` give the readers
decompressed bytes and UTF-8, and `locations.py` lists files on disk or in an object store.
"""
