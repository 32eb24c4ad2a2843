"""The `export` layer: tokenises the kept documents, shuffles them, packs them into rows and writes the files.

Start at `layer`. It uses `tokenizing`, `token_stream`, `file_layout` and `parts` in that order, and a part's rows come
from `packing` and `bin_packing`. `dataset_card`, `mindformers` and `copying` serve the published version.
"""
