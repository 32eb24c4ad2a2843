"""The `ingest` layer, which reads input files into shards of even size.

`inputs.py` lists the files that a run names, and `admission.py` adds the new ones to the ledger as a crawl drop, in
bundles. `layer.py` then runs one job for each bundle (`bundle.py`). Start at `layer.py`.
"""
