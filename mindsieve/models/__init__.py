"""Neural networks on MindSpore, for the CPU and for Ascend NPUs, and the code that finds and reads their files.

`hub.py` turns a model's name into a folder, and `device.py` starts MindSpore. `decoder*.py` is the language model of
`ppl`, and `bert*.py` the embedding model of `semantic`. The `*_files.py` modules check a model without importing
MindSpore, which is slow.
"""
