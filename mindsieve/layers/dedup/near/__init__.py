"""Near duplicates, by MinHash or SimHash."""
