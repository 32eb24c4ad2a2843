"""Near duplicates, by MinHash."""
